//! The parts of the protocol that all requests share: the traits that tie a request to its reply,
//! and the macro behind the request table.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::Request;

/// A reply or stream item that has not been parsed.
pub type RawJson = Box<RawValue>;

/// A request that gets exactly one reply.
pub trait CallRequest: Into<Request> {
    type Reply: Serialize + DeserializeOwned;
}

/// A request that is answered with a stream of items, until the client disconnects.
pub trait StreamRequest: Into<Request> {
    type Item: Serialize + DeserializeOwned;
}

/// Generates the API's types from the table of all requests. Each row reads `"wire_name":
/// Variant(RequestStruct) -> Reply`.
///
/// The table yields the `Request` enum, an implementation of [`CallRequest`] or [`StreamRequest`]
/// for each struct, and the TypeScript maps `Replies` and `StreamItems`.
macro_rules! request_table {
    (
        calls { $($call_name:literal: $call:ident($call_struct:ty) -> $reply:ty,)* }
        streams { $($stream_name:literal: $stream:ident($stream_struct:ty) -> $item:ty,)* }
    ) => {
        /// Any request, in the form that is sent over the socket.
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
        #[serde(tag = "type")]
        #[ts(export)]
        pub enum Request {
            $(#[serde(rename = $call_name)] $call($call_struct),)*
            $(#[serde(rename = $stream_name)] $stream($stream_struct),)*
        }

        $(impl $crate::CallRequest for $call_struct { type Reply = $reply; })*
        $(impl $crate::StreamRequest for $stream_struct { type Item = $item; })*

        $(impl From<$call_struct> for Request {
            fn from(request: $call_struct) -> Self { Self::$call(request) }
        })*
        $(impl From<$stream_struct> for Request {
            fn from(request: $stream_struct) -> Self { Self::$stream(request) }
        })*

        #[cfg(test)]
        #[expect(dead_code, non_snake_case, reason = "these types exist only to be exported")]
        pub(crate) mod typescript {
            use super::*;

            /// The reply to each request that has one, by the request's `type`.
            #[derive(TS)]
            #[ts(export)]
            pub(crate) struct Replies { $(#[ts(rename = $call_name)] $call: $reply,)* }

            /// The items of each stream, by the request's `type`.
            #[derive(TS)]
            #[ts(export)]
            pub(crate) struct StreamItems { $(#[ts(rename = $stream_name)] $stream: $item,)* }
        }
    };
}

pub(crate) use request_table;

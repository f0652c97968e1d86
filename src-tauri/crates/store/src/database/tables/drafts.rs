//! Drafts: the messages that the user has written but not sent. No draft is stored for a forgotten
//! session, although a window may still hold one and save it.

use std::sync::Arc;

use smoor_core::{Message, SessionId};
use sqlx::types::Json;

use crate::{Store, StoreError};

impl Store {
    /// Returns the unsent message that is stored under `key`, or an empty message if there is none.
    pub async fn draft(&self, key: &str) -> Result<Message, StoreError> {
        let query = sqlx::query_as(
            "SELECT coalesce((SELECT text FROM drafts WHERE key = ?1), ''),
                    coalesce((SELECT images FROM draft_images WHERE key = ?1), '[]')",
        );
        let (text, Json(images)) = query.bind(key).fetch_one(&self.pool).await?;
        Ok(Message { text, images })
    }

    /// Adds messages to the end of a draft, each as a paragraph of its own.
    pub async fn append_to_draft(
        &self,
        key: &str,
        messages: Vec<Message>,
    ) -> Result<(), StoreError> {
        let mut parts = vec![self.draft(key).await?];
        parts.extend(messages);
        let texts: Vec<&str> = parts
            .iter()
            .map(|part| part.text.as_str())
            .filter(|text| !text.is_empty())
            .collect();
        self.save_draft_text(key, &texts.join("\n\n")).await?;
        let images: Vec<_> = parts.into_iter().flat_map(|part| part.images).collect();
        self.save_draft_images(key, &images).await
    }

    /// Replaces a draft's text and leaves its images as they are.
    pub async fn save_draft_text(&self, key: &str, text: &str) -> Result<(), StoreError> {
        let query = match text {
            "" => sqlx::query("DELETE FROM drafts WHERE key = ?").bind(key),
            _ => sqlx::query(
                "INSERT OR REPLACE INTO drafts (key, text) SELECT ?1, ?2
                 WHERE NOT EXISTS (SELECT 1 FROM facts WHERE session_id = ?1 AND is_forgotten)",
            )
            .bind(key)
            .bind(text),
        };
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// Replaces a draft's images and leaves its text as it is.
    pub async fn save_draft_images(
        &self,
        key: &str,
        images: &[Arc<str>],
    ) -> Result<(), StoreError> {
        let query = match images {
            [] => sqlx::query("DELETE FROM draft_images WHERE key = ?").bind(key),
            _ => sqlx::query(
                "INSERT OR REPLACE INTO draft_images (key, images) SELECT ?1, ?2
                 WHERE NOT EXISTS (SELECT 1 FROM facts WHERE session_id = ?1 AND is_forgotten)",
            )
            .bind(key)
            .bind(Json(images)),
        };
        query.execute(&self.pool).await?;
        Ok(())
    }

    /// Returns the text that the user had typed into a session's terminal UI and not sent. That
    /// text is separate from the session's draft in chat, which a window may have open.
    pub async fn terminal_draft(&self, id: &SessionId) -> Result<String, StoreError> {
        let query = sqlx::query_scalar("SELECT text FROM terminal_drafts WHERE session_id = ?");
        let text = query.bind(id.as_str()).fetch_optional(&self.pool).await?;
        Ok(text.unwrap_or_default())
    }

    /// Replaces the unsent text of a session's terminal UI.
    pub async fn save_terminal_draft(&self, id: &SessionId, text: &str) -> Result<(), StoreError> {
        let query = match text {
            "" => sqlx::query("DELETE FROM terminal_drafts WHERE session_id = ?").bind(id.as_str()),
            _ => sqlx::query(
                "INSERT OR REPLACE INTO terminal_drafts (session_id, text) SELECT ?1, ?2
                 WHERE NOT EXISTS (SELECT 1 FROM facts WHERE session_id = ?1 AND is_forgotten)",
            )
            .bind(id.as_str())
            .bind(text),
        };
        query.execute(&self.pool).await?;
        Ok(())
    }
}

use std::time::Duration;

use tokio::time::Instant;

use super::*;

fn hold(typed: &str) -> HeldKeys {
    let mut held = HeldKeys::default();
    for key in KeyReader::default().read(typed.as_bytes()) {
        held.hold(key);
    }
    held
}

/// Returns what the UI gets, with each paste in brackets and a bar for each pause.
fn deliver(mut held: HeldKeys) -> String {
    let mut input = Vec::new();
    held.deliver(Instant::now(), true, &mut input);
    while let Some(deadline) = held.deadline() {
        input.push(b'|');
        held.deliver(deadline, true, &mut input);
    }
    let input = String::from_utf8(input).unwrap();
    input.replace("\x1b[200~", "[").replace("\x1b[201~", "]")
}

#[test]
fn keys_are_recognised_in_every_encoding() {
    let cases = [
        ("\x1b[13u", KeyKind::Enter),
        ("\x1b[99;5u", KeyKind::Cancel),
        ("\x1b[27;5;99~", KeyKind::Cancel),
        ("\x1b[122;133u", KeyKind::Suspend),
        ("\x1b[27u", KeyKind::Leave),
        ("\x1b[13;2u", KeyKind::Text(b"\n".to_vec())),
        ("\x1bOA", KeyKind::Other),
        ("\x1b[13;1:3u", KeyKind::Report),
        ("\x1b[<35;10;5M", KeyKind::Report),
        ("\x1b[M !!", KeyKind::Report),
        ("\x1b[I", KeyKind::Report),
        ("\x1b[?62;22c", KeyKind::Answer),
        ("\x1b]11;rgb:0/0/0\x1b\\", KeyKind::Answer),
    ];
    for (sequence, kind) in cases {
        let keys = KeyReader::default().read(sequence.as_bytes());
        let keys: Vec<_> = keys.iter().map(|key| (&key.kind, &*key.bytes)).collect();
        assert_eq!(keys, [(&kind, sequence.as_bytes())]);
    }
}

#[test]
fn a_paste_is_one_key_however_it_arrives_and_a_huge_one_is_several() {
    let mut reader = KeyReader::default();
    assert!(reader.read(b"\x1b[20").is_empty());
    assert!(reader.read(b"0~one\rtwo\x1b").is_empty());
    assert_eq!(
        reader.read(b"[201~")[0].kind,
        KeyKind::Text(b"one\rtwo".to_vec())
    );

    let huge = vec![b'\r'; MAX_WAITING_BYTES];
    let mut keys = reader.read(&[PASTE_START, &huge].concat());
    keys.extend(reader.read(PASTE_END));
    let pasted = |key: &Key| {
        let text = key.bytes.strip_prefix(PASTE_START).unwrap();
        text.strip_suffix(PASTE_END).unwrap().len()
    };
    assert_eq!(keys.len(), 2);
    assert_eq!(keys.iter().map(pasted).sum::<usize>(), huge.len());
}

#[test]
fn keys_without_text_deliver_nothing() {
    for typed in [
        "\r\r", "\x1b", "\x03\x03", "\x04", "\x1b[A\r", "\x7f", " \r", "x\x7f\r",
    ] {
        assert_eq!(deliver(hold(typed)), "", "{typed:?}");
    }
}

#[test]
fn text_is_pasted_and_only_the_first_enter_sends() {
    assert_eq!(deliver(hold("\rhé\x7fi\r")), "[hi]|\r|");
    assert_eq!(deliver(hold("helo\x1b[Dl\x04\r")), "[helo]|\x1b[D|[l]|\r|");
    assert_eq!(deliver(hold("go\r\x1b[B1\ry")), "[go]|\r|[1\ny]|");
    assert_eq!(deliver(hold("oops\r\x03fine")), "[fine]|");
}

#[test]
fn a_flood_of_keys_keeps_its_text_and_takes_few_steps_to_deliver() {
    let typed = "\n".repeat(50_000) + &"a\t".repeat(50_000);
    let delivered = deliver(hold(&typed));
    assert_eq!(delivered.matches('a').count(), 50_000);
    assert!(delivered.matches('|').count() < 40);
}

#[test]
fn text_that_met_a_dialog_is_kept_but_not_sent() {
    for (typed, draft) in [("1\r", "[1]|"), ("1\ry", "[1]|[\n]|[y]|")] {
        let mut held = hold(typed);
        held.keep_as_draft();
        // These keys only ask for another try.
        for key in KeyReader::default().read(b"\r\x1b[A") {
            held.hold(key);
        }
        assert_eq!(deliver(held), draft);
    }
}

#[test]
fn an_enter_that_is_typed_during_a_delivery_waits_until_the_text_is_shown() {
    let (mut held, mut input, start) = (hold("hi"), Vec::new(), Instant::now());
    held.deliver(start, false, &mut input);
    let enter = KeyReader::default().read(b"\r").remove(0);
    assert!(held.pass(enter).is_none());

    let later = start + Duration::from_secs(1);
    held.deliver(later, false, &mut input);
    assert_eq!(input, b"hi");
    held.note_output(later);
    held.deliver(later + Duration::from_millis(450), false, &mut input);
    assert_eq!(input, b"hi\r");
}

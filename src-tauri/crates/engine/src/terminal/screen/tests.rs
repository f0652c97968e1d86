use super::*;

/// Processes `output` whole, and checks that it has the same results one byte at a time.
fn process(output: &[u8], traits: &TerminalTraits) -> (Screen, Processed) {
    let new_screen = || Screen::new(ScreenId::default(), TerminalSize::default());
    let (mut screen, mut slow_screen) = (new_screen(), new_screen());
    let whole = screen.process(output, traits);
    let (mut display, mut answers) = (String::new(), String::new());
    for byte in output {
        let part = slow_screen.process(&[*byte], traits);
        display.push_str(&part.display);
        answers.push_str(&part.answers);
    }
    assert_eq!((&display, &answers), (&whole.display, &whole.answers));
    (screen, whole)
}

fn display_of(output: &[u8]) -> String {
    process(output, &TerminalTraits::default()).1.display
}

#[test]
fn queries_are_answered_in_order_from_what_the_client_has_reported() {
    let queries =
        b"ab\x1b[6nc\x1b[>0q\x1b[>5u\x1b[?u\x1b]11;?\x07\x1b[?2026$p\x1b]7501;?\x07\x1b[c";
    let traits = TerminalTraits {
        background: Some([255, 0, 16]),
        name: Some("kitty(0.40)".to_owned()),
        kitty_keyboard: true,
        ..TerminalTraits::default()
    };
    let (_, processed) = process(queries, &traits);
    assert_eq!(processed.display, "abc\x1b[>5u");
    assert_eq!(
        processed.answers,
        "\x1b[1;3R\x1bP>|kitty(0.40)\x1b\\\x1b[?5u\x1b]11;rgb:ffff/0000/1010\x1b\\\
         \x1b[?2026;2$y\x1b]7501;?\x1b\\\x1b[?62;22c"
    );

    let (_, unknown) = process(b"\x1b[?u\x1b]11;?\x07\x1b[c", &TerminalTraits::default());
    assert_eq!(unknown.answers, "\x1b[?62;22c");
}

#[test]
fn no_query_and_no_report_of_state_reaches_a_client() {
    let hidden = [
        "\x1b]7501;state=idle\x1b\\",
        "\x1b]52;c;?\x07",
        "\x1bPtmux;\x1b\x1b]52;c;?\x07\x1b\\",
        "\x1bPtmux;\x1b\x1b]9;hi\x07\x1b\x1b[c\x07\x1b\\",
        "\x1b]99;i=1:p=?;\x1b\\",
        "\x1b]4;1;?\x07",
        "\x1b_Gi=31,a=q;AAAA\x1b\\",
        "\x1bP+q544e\x1b\\",
        "\x1b[21t",
        "\x1b[?3h",
        "\x1bZ",
        "\x05\u{9b}",
    ];
    for sequence in hidden {
        assert_eq!(display_of(format!("a{sequence}b").as_bytes()), "ab");
    }
}

#[test]
fn colours_links_copying_and_notifications_pass_unchanged() {
    let drawing = "\x1b[38:2::1:2:3m\x1b]8;;https://example.com\x07é\x1b]8;;\x07\x1b[2K";
    let signals = "\x07\x1b]0;title\x07\x1b]52;c;aGk=\x1b\\\x1bPtmux;\x1b\x1b]9;done\x07\x1b\\";
    let output = format!("{drawing}{signals}");
    let (screen, processed) = process(output.as_bytes(), &TerminalTraits::default());
    assert_eq!(processed.display, output);
    assert_eq!(processed.signals, signals);
    assert_eq!(screen.title(), Some("title"));
}

#[test]
fn the_screen_recovers_from_invalid_text_and_unfinished_sequences() {
    assert_eq!(display_of(b"a\xff\xe6\x97b\xe6\x97\xa5"), "ab日");
    assert_eq!(display_of(b"\x1b]0;no end\x1b[1ma"), "\x1b[1ma");
    assert_eq!(display_of("\x1b[1;é\x1b\x1b[m".as_bytes()), "é\x1b[m");

    let mut screen = Screen::new(ScreenId::default(), TerminalSize::default());
    let endless = [b"\x1b]0;".as_slice(), &[b'x'; 2 << 20]].concat();
    let traits = TerminalTraits::default();
    assert_eq!(screen.process(&endless, &traits).display, "");
    assert_eq!(screen.process(b"next", &traits).display, "next");
}

#[test]
fn modes_are_replayed_to_a_new_client_and_can_all_be_reset() {
    let setup = b"\x1b[>1u\x1b[?1049h\x1b[>7u\x1b[>5u\x1b[>4;2m\x1b[?1000;1003;1006h\x1b[?1004h\
                  \x1b[?25l\x1b[6 q";
    let (mut screen, _) = process(setup, &TerminalTraits::default());
    let changes = |old: Modes, new: Modes| {
        let mut output = String::new();
        new.write_changes(&old, &mut output);
        output
    };
    assert_eq!(
        changes(Modes::default(), screen.modes()),
        "\x1b[?1049h\x1b[>5u\x1b[?25l\x1b[?1004h\x1b[?1006h\x1b[?1003h\x1b[6 q\x1b[>4;2m"
    );
    assert_eq!(
        changes(screen.modes(), Modes::default()),
        "\x1b[<u\x1b[?1049l\x1b[?25h\x1b[?1004l\x1b[?1006l\x1b[?1003l\x1b[0 q\x1b[>4m"
    );

    // The main screen has kept its own keyboard flags.
    let left = screen.process(b"\x1b[?1049l", &TerminalTraits::default());
    assert_eq!(left.display, "\x1b[<u\x1b[?1049l\x1b[>1u");
}

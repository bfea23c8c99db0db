//! The old engine works through its wrapper. The command's tests give it what the release stored.

use std::thread;

use offerwheel_upgrade::OldSession;

#[test]
fn a_restored_session_goes_on_where_it_was_saved() {
    let mut session = OldSession::new();
    for line in [
        r#"{"call":"begin","version":2,"first_offer":7,"at":0}"#,
        r#"{"call":"add_agent","agent":"a1","resources":"cpus:4"}"#,
        r#"{"call":"add_framework","framework":"web","roles":["eng"],"at":1.5}"#,
    ] {
        assert_eq!(session.play(line).unwrap(), None);
    }
    let saved = thread::spawn(move || session.save()).join().unwrap();

    let mut session = OldSession::restore(&saved).unwrap();
    assert_eq!(session.now_millis(), 1500);
    assert_eq!(
        session.play(r#"{"call":"allocate"}"#).unwrap().unwrap(),
        r#"{"offers":[{"offer":7,"agent":"a1","framework":"web","role":"eng","resources":"cpus:4"}]}"#
    );
    assert!(OldSession::restore(&saved[..saved.len() - 1]).is_err());
}

#[test]
fn a_refusal_has_the_old_message_and_line() {
    let decline = r#"{"call":"decline","offer":4}"#;
    let error = OldSession::new().play(decline).unwrap_err();
    assert_eq!(error.to_string(), "offer 4 is not outstanding");
    assert_eq!(
        error.error_line(7),
        r#"{"error":{"line":7,"code":"unknown_offer","message":"offer 4 is not outstanding"}}"#
    );
}

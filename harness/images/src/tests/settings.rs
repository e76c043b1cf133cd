use std::fs;

use serde_json::json;

use super::fixtures::*;
use crate::{ImageConfig, account_of};

const PASSWD: &str = "# users\nroot:x:0:3:root:/root:/bin/sh\nbroken\ndb:x:999:998::/var/db:/bin/sh\nbare:x:5:6\n";

fn with_accounts() -> Image {
    Image::of(&[&[symlink("etc", "/real"), file("etc/passwd", PASSWD), file("etc/group", "staff:x:50:db\n")]])
}

#[test]
fn the_configuration_is_read() {
    let settings = json!({
        "Entrypoint": ["run"], "Cmd": ["-v"], "Env": ["A=1", "B=x=y", "A=2", "C"],
        "User": "db", "WorkingDir": "data", "StopSignal": "SIGINT",
    });
    let expected = ImageConfig {
        entrypoint: vec!["run".into()],
        cmd: vec!["-v".into()],
        env: [("A".into(), "2".into()), ("B".into(), "x=y".into())].into(),
        user: (999, 998),
        working_dir: Some("/data".into()),
        stop_signal: Some(2),
    };
    assert_eq!(Fixture::new().unpack(&with_accounts().with("config", settings)).unwrap().config, expected);
}

#[test]
fn null_and_empty_settings_are_no_settings() {
    let settings = json!({"Entrypoint": null, "Env": null, "User": "", "WorkingDir": "", "StopSignal": ""});
    assert_eq!(Fixture::new().unpack(&Image::of(&[]).with("config", settings)).unwrap().config, ImageConfig::default());
}

#[test]
fn a_user_is_looked_up_as_runtimes_do() {
    let fixture = Fixture::new();
    let unpack = |user: &str| fixture.unpack(&with_accounts().with("config", json!({"User": user})));
    let ids = ["", "999", "7", "db:staff", "7:8", ":staff"].map(|user| unpack(user).unwrap().config.user);
    assert_eq!(ids, [(0, 3), (999, 998), (7, 0), (999, 50), (7, 8), (0, 50)]);
    fails(unpack("nobody"), "\"nobody\", which is not in its /etc/passwd");
    fails(unpack("db:wheel"), "\"wheel\", which is not in its /etc/group");
    let root = unpack("").unwrap().root;
    let accounts = [999, 5, 7].map(|uid| account_of(&root, uid));
    assert_eq!(accounts, [Some((998, "/var/db".into())), Some((6, "/".into())), None]);
}

#[test]
fn accounts_are_not_read_through_a_link_out_of_the_root() {
    let fixture = Fixture::new();
    let outside = fixture.write("passwd", PASSWD).display().to_string();
    for target in [&outside, "../../../../../passwd"] {
        let root = fixture.unpack(&Image::of(&[&[symlink("etc/passwd", target)]])).unwrap().root;
        assert_eq!(fs::read_to_string(root.join("etc/passwd")).unwrap(), PASSWD);
        assert_eq!(account_of(&root, 999), None);
    }
}

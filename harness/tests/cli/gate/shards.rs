use super::*;

#[test]
fn four_shards_merged_are_one_search_in_every_file() {
    let folder = Folder::new();
    folder.scenario("a", &format!("{RESIZE}{CHAOS}")).scenario("b", SMALL);
    let search = "explore --seeds=10 --first-seed=3 --without=resume-resize";
    let files = |outcome: Outcome| {
        let mut files: Vec<_> = ["out", "out/findings"]
            .iter()
            .flat_map(|name| fs::read_dir(folder.path(name)).unwrap().map(|entry| entry.unwrap().path()))
            .filter(|path| path.is_file())
            .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
            .collect();
        files.sort();
        fs::remove_dir_all(folder.path("out")).unwrap();
        (outcome.stdout, files)
    };
    let whole = files(folder.does(&format!("{search} --out=out")).exits(1));
    assert!(whole.0.contains("a: 1 finding") && whole.1.len() == 6, "{}", whole.0);

    let statuses: Vec<_> =
        (0..4).map(|shard| folder.does(&format!("{search} --shard={shard}/4 --out=s/{shard}")).status).collect();
    assert!(statuses.contains(&1) && statuses.iter().all(|status| *status <= 1), "{statuses:?}");
    // The shards' files are all that it needs.
    fs::remove_dir_all(folder.path("scenarios")).unwrap();
    assert_eq!(files(folder.does("merge s/3 s/0/shard-4-of-4.json s/1 s/2 --out=out").exits(1)), whole);
}

#[test]
fn a_merge_refuses_what_is_not_every_shard_of_one_search_once() {
    let folder = Folder::new();
    folder.scenario("a", SMALL);
    let shard = |flags: &str, out: &str| folder.does(&format!("explore --systematic=0 {flags} --out={out}")).exits(0);
    let refuses = |paths: &str, cause: &str| {
        let outcome = folder.does(&format!("merge {paths} --out=merged")).exits(2);
        assert!(outcome.stderr.contains(cause) && !folder.path("merged/report.json").exists(), "{}", outcome.stderr);
    };
    shard("--seeds=2 --shard=1/2", "one");
    shard("--seeds=2 --shard=2/2", "two");
    refuses("one", "these are missing: 2/2");
    refuses("one two one", "shard 1/2 is given twice");
    refuses("one scenarios", "there is no shard-I-of-N.json");
    refuses("one two/report.json", "it is not a whole shard");
    for (flags, cause) in [
        ("--seeds=2 --shard=2/3", "the number of shards"),
        ("--seeds=1 --shard=2/2", "--seeds, for a"),
        ("--seeds=2 --shard=2/2 --first-seed=1", "--first-seed, for a"),
        ("--seeds=2 --shard=2/2 --policy=upstream", "--policy"),
    ] {
        shard(flags, "other");
        refuses("one other", cause);
        fs::remove_dir_all(folder.path("other")).unwrap();
    }

    let (file, sound) = ("two/shard-2-of-2.json", folder.text("two/shard-2-of-2.json"));
    for (pointer, value, cause) in [
        ("/shakedown", "0.0.1".into(), "only that release can merge it"),
        ("/wasInterrupted", true.into(), "was interrupted"),
        ("/scenarios/0/cases", Value::Array(Vec::new()), "does not hold just the cases"),
        ("/scenarios/0/systematicCases", 9.into(), "does not hold just the cases"),
        ("/scenarios/0/cases/0/number", 0.into(), "does not hold just the cases"),
        ("/scenarios/0/cases/0/verdict", "fail".into(), "verdict does not fit"),
        ("/scenarios/0/terms/witness", 1.into(), "the builds differ"),
    ] {
        folder.write(file, &sound).edit(file, |shard| *shard.pointer_mut(pointer).unwrap() = value);
        refuses("one two", cause);
    }
    folder.write(file, &sound[..sound.len() / 2]);
    refuses("one two", "it is not a whole shard");
    folder.write(file, &sound).does("merge one two").exits(0);

    // Both were made by one build, which is not the one that merges them.
    for file in [file, "one/shard-1-of-2.json"] {
        folder.edit(file, |shard| shard["scenarios"][0]["terms"]["witness"] = 1.into());
    }
    refuses("one two", "is not here what it was for the shards");
}

#[test]
fn only_the_merge_judges_what_needs_every_seed() {
    let folder = Folder::new();
    folder.scenario("a", &format!("{SMALL}expect: {{violation: no-data-loss}}"));
    // The second shard has no seed at all.
    for shard in 1..=2 {
        let told = folder.does(&format!("explore --seeds=1 --systematic=0 --shard={shard}/2 --out=s")).exits(0).stdout;
        assert!(told.contains(&format!("shard {shard}/2")), "{told}");
    }
    assert!(folder.does("merge s").exits(1).stdout.contains("EXPECTED a violation of no-data-loss"));
    folder.does("explore --shard=1/2 --update-baseline").exits(2);
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn guided_cases_fall_to_shards_in_the_order_of_one_search() {
    let script = r#"account=/var/run/secrets/kubernetes.io/serviceaccount
        for name in a b c d e; do curl -s --cacert $account/ca.crt -H "Authorization: Bearer $(cat $account/token)" \
          https://$KUBERNETES_SERVICE_HOST/api/v1/namespaces/default/configmaps -H 'content-type: application/json' \
          -d "{\"metadata\": {\"name\": \"$name\"}}" | grep -q AlreadyExists && break; done; sleep 1d"#;
    let keys = "operator: {command: [bash, operator.sh]}\ntimings: quick\nduration: 1m\nsettle: 1m
chaos: {count: 1, faults: [crashOperator]}";
    let folder = Folder::new();
    folder.write("operator.sh", script).scenario("own", keys);
    let whole = folder.does("explore --seeds=3 --out=out").exits(1).stdout;
    assert!(whole.contains("object-missing") && whole.contains("3 of "), "{whole}");
    fs::remove_dir_all(folder.path("out")).unwrap();
    (1..=2).for_each(|shard| _ = folder.does(&format!("explore --seeds=3 --shard={shard}/2 --out=s")));
    assert_eq!(folder.does("merge s --out=out").exits(1).stdout, whole);
}

#[test]
fn shards_and_reproducers_with_large_manifests_hold_in_another_checkout() {
    let large = |text: &str| {
        let data = text.repeat(shakedown_core::parse::limits::SCENARIO_BYTES);
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: large}}, data: {{a: {data}}}}}")
    };
    let keys = "manifests: [../large.yaml]\nassert: [{object: ConfigMap/large, field: data.b, is: b}]
duration: 10s\nsettle: 10s";
    let [one, other] = [Folder::new(), Folder::new()];
    for (shard, folder) in (1..).zip([&one, &other]) {
        folder.write("large.yaml", &large("a")).scenario("own", keys);
        folder.does(&format!("explore --seeds=2 --shard={shard}/2 --out={}", one.path("s").display()));
    }
    one.does("merge s --out=out").exits(1);
    let reproducer = fs::read_to_string(one.path("out/findings/own-not-met.yaml")).unwrap();
    fs::remove_file(one.path("large.yaml")).unwrap();
    other.write("kept.yaml", &reproducer).does("run kept.yaml").exits(0);

    one.write("large.yaml", &large("b")).does("explore --seeds=2 --shard=1/2 --out=s");
    one.does("merge s --out=out").exits(2);
}

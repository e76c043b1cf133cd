//! Mistakes in the keys that are about programs.

use crate::Folder;

#[test]
fn each_is_named_before_anything_runs() {
    let cases = [
        ("operator: {env: {A: b}}", "it is for an operator that is a program"),
        ("operator: {clock: real}", "it is for an operator that is a program"),
        ("operator: {command: [sh], clock: wall}", "virtual"),
        ("operator: {command: [sh], env: {KUBECONFIG: mine}}", "Shakedown sets it"),
        ("operator: {command: [sh], env: {'A=B': c}}", "cannot be empty, or hold ="),
        ("operator: {command: [sh, \"a\\0\"]}", "null character"),
        ("operator: {command: [sh], env: {PATH: /nowhere}}", "there is no program \"sh\""),
        ("operator: {command: ['$(NAME)'], env: {NAME: absent}}", "there is no program \"absent\""),
        ("steps: [{at: 1s, restartOperator: {command: [sh]}}]", "it replaces operator.command"),
        ("operator: {command: [sh]}\nsteps: [{at: 1s, restartOperator: {command: []}}]", "it needs a program"),
        ("operator: {command: [sh]}\nsteps: [{at: 1s, restartOperator: {command: [absent]}}]", "no program \"absent\""),
        ("operator: {command: [sh], clock: real}\nchaos: {faults: [killPod, lagWatch]}", "draws no lagWatch"),
    ];
    for (keys, cause) in cases {
        let outcome = Folder::new().scenario("own", keys).run(&[]).exits(2);
        assert!(outcome.stderr.contains(cause), "{keys}: {}", outcome.stderr);
    }
}

#[test]
fn a_file_that_cannot_be_executed_is_bad_input() {
    let folder = Folder::new();
    folder.write("operator", "#!/no/such/interpreter\n").scenario("own", "operator: {command: [./operator]}");
    std::fs::set_permissions(folder.path("operator"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    assert!(folder.run(&[]).exits(2).stderr.contains("cannot run the operator ./operator"));
}

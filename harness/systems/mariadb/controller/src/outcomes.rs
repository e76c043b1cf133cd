//! What the controller's planners can conclude.

shakedown_ports::outcomes! {
    SIZES_AGREE = "mariadb: there is nothing to resize",
    NO_STATEFUL_SET = "mariadb: there is no StatefulSet to resize",
    REFUSE = "mariadb: refuse to resize",
    RESIZE = "mariadb: resize",
    AWAIT_PVCS = "mariadb: a resize waits for its PVCs",
    AWAIT_PODS = "mariadb: a resize waits for its pods",
    DONE = "mariadb: a resize is done",
    OUTAGE = "mariadb: declare an outage",
    RECOVERY_WAITS = "mariadb: a recovery waits for members",
    BOOTSTRAP = "mariadb: bootstrap the cluster",
    REPLACEMENT_WAITS = "mariadb: a stranded member cannot be replaced yet",
    REPLACE = "mariadb: replace a stranded member",
}

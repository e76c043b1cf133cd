//! What the controller's planners can conclude.

shakedown_ports::outcomes! {
    UP_TO_DATE = "mysql: no pod is outdated",
    PROXY_GATE = "mysql: the update waits for a proxy",
    BACKUPS_UNKNOWN = "mysql: the update waits for a list of the backups",
    BACKUP_GATE = "mysql: the update waits for a backup",
    READINESS_GATE = "mysql: the update waits for a pod",
    RESTART_SECONDARY = "mysql: a secondary is next",
    RESTART_PRIMARY = "mysql: the primary is next",
    RECOVERY_WAITS = "mysql: a recovery waits for every member to answer",
    LEAVE_GROUP = "mysql: take a member out of a group that has no quorum",
    BOOTSTRAP = "mysql: start a group",
    REPLACEMENT_WAITS = "mysql: a member on a lost node cannot be replaced yet",
    GIVE_UP_PVC = "mysql: give up a PVC on a lost node",
    FORCE_DELETE = "mysql: force-delete a pod on a lost node",
}

version: 1
name: mariadb-explore-status-untrue
description: "Found by exploring mariadb-explore, at seed 11. mariadb: Ready is not True, but every member works and no resize is under way. It is prevented by skip-ephemeral."
seed: 11
timings: quick
systems:
  mariadb: {ephemeral: true}
operator: {policy: upstream}
duration: 10s
settle: 10m50s
expect: {reason: status-untrue, violation: converges}

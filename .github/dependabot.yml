# The cooldown leaves time for a poisoned release to be noticed. Security updates do not wait for it.
version: 2
updates:
  - package-ecosystem: gomod
    directories: [/, /deploy/test]
    schedule: {interval: weekly}
    cooldown: {default-days: 14}
    groups:
      go: {patterns: ["*"]}
  - package-ecosystem: github-actions
    directories: [/, /.github/actions/cluster]
    schedule: {interval: weekly}
    cooldown: {default-days: 14}
    groups:
      actions: {patterns: ["*"]}
  - package-ecosystem: npm
    directories: [/.ci/clients, /deploy/test/release]
    schedule: {interval: weekly}
    cooldown: {default-days: 14}
    groups:
      clients: {patterns: ["*"]}

#!/bin/sh
# Prints something only if somebody should act before tonight's backup, so that cron mails it in time.
#
#     afternoon-check.sh --config /etc/backup/config.toml --mount /mnt/backup
hanoi-rotation today --format label "$@" 2>&1 >/dev/null || true

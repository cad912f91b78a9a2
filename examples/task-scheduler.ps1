# Run this once, as an administrator, to schedule the backup for every working night.
# restic must be on the system's PATH. Its snapshot lets it read files that somebody has left open.
[Environment]::SetEnvironmentVariable('RESTIC_PASSWORD_FILE', 'C:\Backup\password.txt', 'Machine')  # restart afterwards
$arguments = '--config C:\Backup\config.toml run --mount E:/ --source D:\Data --with restic -- --use-fs-snapshot'
$action = New-ScheduledTaskAction -Execute 'C:\Backup\.venv\Scripts\hanoi-rotation.exe' -Argument $arguments
$trigger = New-ScheduledTaskTrigger -Weekly -DaysOfWeek Monday, Tuesday, Wednesday, Thursday, Friday -At 20:00
$trigger.StartBoundary = (Get-Date '20:00').ToString('s')  # without a zone, so that it follows summer time
$settings = New-ScheduledTaskSettingsSet -AllowStartIfOnBatteries -DontStopIfGoingOnBatteries
Register-ScheduledTask -TaskName 'Nightly backup' -Action $action -Trigger $trigger -Settings $settings -User 'SYSTEM'

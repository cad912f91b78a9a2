# Veeam runs this after the tape job, also if it failed. The settings are in veeam-settings.ps1.
# It records the result for the tape that veeam-before.ps1 found, and for any other that Veeam says the session wrote.
param([string]$SessionId)
. "$PSScriptRoot\veeam-settings.ps1"

# Return the session when it has ended.
function Wait-Session {
    foreach ($attempt in 1..720) {
        $session = Get-VBRTapeBackupSession -Id $SessionId
        if ($session.State -eq 'Stopped') { return $session }
        Start-Sleep -Seconds 5
    }
    throw "The session has not ended after an hour."
}

# Record what the session did. Return the replies, unless it simply wrote its backup to the tape that it started on.
function Save-Result($Session) {
    $day = Get-BackupDay $Session
    $note = "Veeam session $($Session.Id)"
    $log = Get-Answer log --from $day --to $day --format json | ConvertFrom-Json
    $start = $log.records | Where-Object { $_.note -eq $note -and -not $_.undone } | Select-Object -Last 1
    if ($start -and $start.event -ne 'started') { return }  # the result is recorded already

    $written = @(Get-VBRTapeMedium | Where-Object { $_.LastWriteTime -ge $Session.CreationTime } | ForEach-Object Name)
    $succeeded = "$($Session.Result)" -in 'Success', 'Warning'
    # A backup that needs two tapes counts as failed, because neither has all of it.
    $result = if ($succeeded -and $written.Count -eq 1) { 'done' } else { 'failed' }

    $replies = @()
    if ($start -and $start.medium -notin $written) {
        if ($succeeded) {
            $replies += Get-Answer record undo $start.id  # the tape was changed, or there was nothing to copy
        } else {
            $written += $start.medium  # a failed session may have begun to overwrite it
        }
    }
    foreach ($label in $written) {
        $replies += Get-Answer record $result $label --new --date $day --note $note
    }

    if ($result -eq 'done' -and $start.medium -eq $written[0]) { return }
    if (-not $written) { $replies += "Veeam lists no tape as written. If that is right, and a backup was due: record missed --date $day" }
    $replies -join "`n`n"
}

try {
    Connect-BackupServer
    if (-not $SessionId) {
        # The session may have no result until this script has ended. So a second copy waits for it in the background.
        $arguments = "-NoProfile -ExecutionPolicy Bypass -File `"$PSCommandPath`" -SessionId $((Get-LatestSession).Id)"
        Start-Process -FilePath (Get-Process -Id $PID).Path -ArgumentList $arguments
        exit 0
    }
    $session = Wait-Session
    $replies = Save-Result $session
    if (-not $replies) { exit 0 }
    $problem = "The job did not go as planned. Veeam's result is: $($session.Result).`n`n$replies"
} catch {
    $problem = "The job's result was not recorded. See in Veeam which tape was written, and record done or failed for it.`n`n$_"
}
Send-Alert $problem
exit 1

# Veeam runs this before the tape job. The settings are in veeam-settings.ps1.
# Veeam goes on whatever this script returns. So it records the start for the tape that is really in the drive, and
# sends a mail if that is the wrong one.
. "$PSScriptRoot\veeam-settings.ps1"

try {
    Connect-BackupServer
    $session = Get-LatestSession
    $day = Get-BackupDay $session

    # Without an inventory, Veeam may still list the tape that was in the drive before.
    Start-VBRTapeInventory -Library (Get-VBRTapeLibrary) -Wait | Out-Null
    $drives = @(Get-VBRTapeDrive)
    if ($drives.Count -ne 1) { throw "These scripts need exactly one tape drive, and Veeam has $($drives.Count)." }
    $tape = $drives[0].Medium
    $poolTapes = @(Get-VBRTapeMedium -MediaPool (Get-VBRTapeJob -Name $JobName).FullBackupMediaPool)
    $isWritable = $tape -and $tape.Name -in $poolTapes.Name -and -not ($tape.ProtectedByHardware -or $tape.ProtectedBySoftware)

    if (-not $isWritable) {
        $today = Get-Answer today
        $problem = "The drive is empty, or its tape is protected or not in the job's media pool. Veeam will wait, and " +
            "overwrite the next tape of the pool that is loaded. Load the right tape now, or stop the job.`n`n$today"
    } else {
        $verdict = Invoke-Rotation today --loaded $tape.Name
        # --new only has an effect if the tape is not part of the rotation.
        $recorded = Get-Answer record started $tape.Name --new --date $day --note "Veeam session $($session.Id)"
        if ($verdict.Code -eq 0) { exit 0 }
        $problem = "Veeam is about to overwrite $($tape.Name), which should not be written now.`n`n$($verdict.Text)`n`n$recorded"
    }
} catch {
    $problem = "The tape was not checked, and no start was recorded. Veeam runs the job all the same.`n`n$_"
}
Send-Alert $problem
exit 1

# The settings and functions that veeam-before.ps1 and veeam-after.ps1 share. Keep the three files in one directory.
# docs/guides/other-backup-software.md has the steps. Change these four settings:
$JobName = 'Nightly tape'
$Program = 'C:\Backup\.venv\Scripts\hanoi-rotation.exe'
$Config = 'C:\Backup\config.toml'
$Mail = @{ SmtpServer = 'mail.example.com'; From = 'veeam@example.com'; To = 'admin@example.com' }

$ErrorActionPreference = 'Stop'

# Mail a message to the administrator.
function Send-Alert($Text) {
    Write-Host $Text
    Send-MailMessage @Mail -Subject "Tape job '$JobName' needs attention" -Body $Text -Encoding utf8 -WarningAction SilentlyContinue
}

# Load Veeam's cmdlets, and connect to the backup server on this machine as the current user.
function Connect-BackupServer {
    Import-Module Veeam.Backup.PowerShell -DisableNameChecking
    Connect-VBRServer
}

# Run hanoi-rotation. Return its exit code, its answer, and the answer together with its warnings and errors.
function Invoke-Rotation {
    [Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)  # or PowerShell decodes with the OEM code page
    $ErrorActionPreference = 'Continue'  # or Windows PowerShell stops at the first warning
    $lines = & (Get-Command $Program -ErrorAction Stop) --config $Config @args 2>&1
    @{ Code = $LASTEXITCODE; Answer = ($lines | Where-Object { $_ -is [string] }) -join "`n"; Text = $lines -join "`n" }
}

# Run hanoi-rotation, and return its answer. Throw its message if it fails.
function Get-Answer {
    $reply = Invoke-Rotation @args
    if ($reply.Code -ne 0) { throw $reply.Text }
    $reply.Answer
}

# Return the job's latest session.
function Get-LatestSession {
    Get-VBRTapeBackupSession -Job (Get-VBRTapeJob -Name $JobName) | Sort-Object CreationTime | Select-Object -Last 1
}

# Return the backup day on which a session began. The small hours belong to the day before.
function Get-BackupDay($Session) {
    $began = ([DateTimeOffset]$Session.CreationTime).ToString('o')
    (Get-Answer today --now $began --format json | ConvertFrom-Json).date
}

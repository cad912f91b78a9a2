"""Messages about one day: the reason for its medium, its operator tasks, and write decisions."""

from datetime import date
from typing import assert_never

from hanoi_rotation.core.engine.media_selection import SelectionCause
from hanoi_rotation.core.model.records import State, Status
from hanoi_rotation.core.queries import reasons
from hanoi_rotation.core.queries.reasons import OperatorTask, Reason, RefusalReason, SelectionReason, WriteDecision
from hanoi_rotation.core.queries.schedule import ScheduledDay
from hanoi_rotation.text.language import ENGLISH, Language


def format_task(task: OperatorTask, language: Language = ENGLISH) -> str:
    """Return the instruction for `task` in `language`. It is self-contained, because it may be displayed alone."""
    translate, placeholders = language.translate, vars(task)
    match task:
        case reasons.FetchTask(substitute=None):
            return translate(
                "Fetch {label} from the off-site store first. If you cannot, ask the administrator.", **placeholders
            )
        case reasons.FetchTask():
            return translate(
                "Fetch {label} from the off-site store first. If you cannot, load {substitute} and tell the "
                "administrator.",
                **placeholders,
            )
        case reasons.SendTask():
            return translate("Send {label} off-site.", **placeholders)
        case reasons.RecallTask():
            return translate("Bring {label} back from off-site.", **placeholders)
        case reasons.LabelMediumTask():
            return translate("Label a new medium {label}.", **placeholders)
        case reasons.StoreArchiveTask():
            return translate("Put {label} away with the archives.", **placeholders)
        case reasons.SkipJobTask() | reasons.RunJobTask():
            return _format_job_task(task, language)
        case _:
            return _format_precaution_task(task, language)


def _format_job_task(task: reasons.JobTask, language: Language) -> str:
    translate, time_text = language.translate, task.start_time.strftime("%H:%M")
    if isinstance(task, reasons.RunJobTask):
        day_text = language.format_short_date(task.start_date)
        return translate(
            "Ask the administrator to run the backup job at {time} on {day} too.", time=time_text, day=day_text
        )
    first_date_text, last_date_text = (
        language.format_short_date(task.first_date),
        language.format_short_date(task.last_date),
    )
    if task.first_date == task.last_date:
        return translate(
            "Ask the administrator to skip the backup job at {time} on {day} only.", time=time_text, day=first_date_text
        )
    return translate(
        "Ask the administrator to skip the backup job at {time} from {first} to {last} only.",
        time=time_text,
        first=first_date_text,
        last=last_date_text,
    )


def _format_precaution_task(task: reasons.PrecautionTask, language: Language) -> str:
    translate, placeholders = language.translate, vars(task)
    match task:
        case reasons.CheckJobEndedTask():
            return translate(
                "First make sure that the backup job of {day} has ended. If it has not, or you cannot tell, leave "
                "{label} in and ask the administrator.",
                **placeholders,
            )
        case reasons.CheckDriveTask():
            return translate(
                "If {label} was the last medium in the drive before today, take it out and ask the administrator.",
                **placeholders,
            )
        case reasons.ReportBackupTask():
            return translate(
                "If you load {label}, tell the administrator, who must record this backup.", **placeholders
            )
        case reasons.ReportNoMediumTask():
            return translate(
                "Tell the administrator that no medium may be written on {day}, the next backup day.", **placeholders
            )
        case _:
            assert_never(task)


def format_overwritten_backups(backup_dates: tuple[date, ...], language: Language) -> str:
    """Return the sentence in `language` that a write overwrites the backups of `backup_dates`.

    `backup_dates` must be non-empty and in ascending order.
    """
    if len(backup_dates) == 1:
        return language.translate("Overwrites the backup of {day}.", day=backup_dates[0])
    return language.translate(
        "Overwrites all {count} backups from {first} to {last}.",
        count=len(backup_dates),
        first=backup_dates[0],
        last=backup_dates[-1],
    )


def format_backup_result(day: ScheduledDay, language: Language) -> str:
    """Return the recorded backup result of `day` as a sentence in `language`, or "" if none is recorded."""
    if day.appended:
        return language.translate("Appended to {label}.", label=day.appended)
    if isinstance(day.reason, reasons.RunningWriteReason):
        return language.translate("Running.")
    if day.status is Status.DONE:
        return language.translate("Done.")
    if day.status is Status.STARTED:
        return language.translate("Started, no result yet.")
    if day.status is Status.FAILED:
        return language.translate("Failed.")
    return ""


def format_reason(reason: Reason, language: Language) -> str:
    """Return `reason`, which explains why a day has its medium or has none, as text in `language`.

    No English message here may start with a label, because JSON and CSV convert the first letter to lower case.
    """
    if isinstance(reason, SelectionReason):
        return _format_selection_reason(reason, language)
    if isinstance(reason, reasons.NoBackupReason):
        return _format_no_backup_reason(reason, language)
    if isinstance(reason, reasons.UnsuccessfulReason):
        return _format_unsuccessful_reason(reason, language)
    return _format_unplanned_reason(reason, language)


def _format_selection_reason(reason: SelectionReason, language: Language) -> str:
    translate, placeholders = language.translate, vars(reason)
    match reason:
        case reasons.RegularTurnReason():
            return translate("Regular backup.")
        case reasons.CatchUpReason():
            return _format_catch_up_reason(reason, language)
        case reasons.ArchiveReason():
            return _format_archive_reason(reason, language)
        case reasons.UnlabelledArchiveReason():
            return translate("Archive backup. Its label is not known.")
        case reasons.SubstituteReason(cause=SelectionCause.NEWEST):
            return translate(
                "Used instead of {due_medium}, because {due_medium} contains the newest backup.", **placeholders
            )
        case reasons.SubstituteReason(cause=SelectionCause.UNCONFIRMED):
            return translate(
                "Used instead of {due_medium}, because {due_medium} may contain the newest backup.", **placeholders
            )
        case reasons.SubstituteReason(cause=SelectionCause.HELD):
            return translate("Used instead of {due_medium}, because {due_medium} is on hold.", **placeholders)
        case reasons.SubstituteReason(cause=SelectionCause.LOST):
            return translate("Used instead of {due_medium}, because {due_medium} is lost or broken.", **placeholders)
        case reasons.SubstituteReason(cause=SelectionCause.OFFSITE):
            return translate("Used instead of {due_medium}, because {due_medium} is off-site.", **placeholders)
        case reasons.SubstituteReason():
            return translate("Used instead of {due_medium}, because the last two attempts failed.", **placeholders)
        case reasons.ExtraDayReason():
            return translate("An extra backup day.")
        case reasons.SafestMediumReason():
            return translate("The last two attempts failed, and this medium is the safest one to try next.")
        case reasons.NoWritableMediumReason(cause=SelectionCause.HELD):
            return translate(
                "No medium may be written: {due_medium} is on hold, and no other medium is safe to overwrite.",
                **placeholders,
            )
        case reasons.NoWritableMediumReason(cause=SelectionCause.LOST):
            return translate(
                "No medium may be written: {due_medium} is lost or broken, and no other medium is safe to overwrite.",
                **placeholders,
            )
        case reasons.NoWritableMediumReason(cause=SelectionCause.UNCONFIRMED):
            return translate("No medium may be written until it is known which one has the newest backup.")
        case reasons.NoWritableMediumReason(cause=SelectionCause.OFFSITE):
            return translate(
                "No medium may be written: {due_medium} is off-site, and no other medium is safe to overwrite.",
                **placeholders,
            )
        case reasons.NoWritableMediumReason():
            return translate("No medium may be written: each one is lost, is on hold, or has the newest backup.")
        case _:
            assert_never(reason)


def _format_catch_up_reason(reason: reasons.CatchUpReason, language: Language) -> str:
    translate, placeholders = language.translate, vars(reason)
    if reason.status is Status.CLOSED and reason.closure:
        return translate(
            "Catching up the backup of {due_date}, a closed day ({closure}).",
            due_date=reason.due_date,
            closure=language.translate_holiday(reason.closure),
        )
    if reason.status is Status.CLOSED:
        return translate("Catching up the backup of {due_date}, a closed day.", **placeholders)
    if reason.is_unrecorded:
        return translate("Catching up the backup of {due_date} (no result is recorded).", **placeholders)
    if reason.status is Status.MISSED:
        return translate("Catching up the backup of {due_date}, which was missed.", **placeholders)
    if reason.status is Status.FAILED:
        return translate("Catching up the backup of {due_date}, which failed.", **placeholders)
    if reason.status is Status.STARTED:
        return translate("Catching up the backup of {due_date} (started, no result yet).", **placeholders)
    if reason.was_archive_day:
        return translate("Catching up the backup of {due_date}, when an archive was made instead.", **placeholders)
    return translate("Catching up the backup of {due_date}, when {medium} was written instead.", **placeholders)


def _format_archive_reason(reason: reasons.ArchiveReason, language: Language) -> str:
    translate = language.translate
    summary = (
        translate("Catching up the archive of {due_date}.", due_date=reason.due_date)
        if reason.due_date
        else translate("Archive backup.")
    )
    if reason.is_reused:
        return language.join_sentences(summary, translate("The medium is kept until the schedule asks for it again."))
    return language.join_sentences(summary, translate("The medium is kept permanently."))


def _format_no_backup_reason(reason: reasons.NoBackupReason, language: Language) -> str:
    translate = language.translate
    match reason:
        case reasons.ClosedDayReason(name=""):
            return translate("Closed.")
        case reasons.ClosedDayReason():
            return translate("Closed: {name}.", name=language.translate_holiday(reason.name))
        case reasons.BeforeStartReason():
            return translate("The rotation starts on {start}.", start=reason.start)
        case reasons.DayOffReason():
            return translate("Not a backup day.")
        case _:
            assert_never(reason)


def _format_unsuccessful_reason(reason: reasons.UnsuccessfulReason, language: Language) -> str:
    translate, placeholders = language.translate, vars(reason)
    match reason:
        case reasons.MissedDayReason():
            return translate("Nothing was written; {due_medium} was due.", **placeholders)
        case reasons.UnrecordedDayReason():
            return translate("No backup was recorded; {due_medium} was due.", **placeholders)
        case reasons.RunningWriteReason():
            return translate("A backup to {medium} is running.", **placeholders)
        case reasons.FailedWriteReason(is_backup_intact=True):
            return translate("The backup failed. The last good backup on {medium} was not overwritten.", **placeholders)
        case reasons.FailedWriteReason():
            return translate("The backup failed, so {medium} is now empty.", **placeholders)
        case reasons.UnfinishedWriteReason(is_backup_intact=True):
            return translate(
                "Backup started, no result yet. The last good backup on {medium} was not overwritten.", **placeholders
            )
        case reasons.UnfinishedWriteReason():
            return translate(
                "Backup started, no result yet. Until there is one, {medium} counts as empty.", **placeholders
            )
        case _:
            assert_never(reason)


def _format_unplanned_reason(reason: reasons.UnplannedReason, language: Language) -> str:
    translate, placeholders = language.translate, vars(reason)
    match reason:
        case reasons.UnscheduledBackupReason(has_failed=True):
            return translate("An extra backup that did not finish.")
        case reasons.UnscheduledBackupReason(is_closed_day=True):
            return translate("An extra backup, on a day when the office was closed.")
        case reasons.UnscheduledBackupReason():
            return translate("An extra backup, on a day without a regular one.")
        case reasons.MaterializedSelectionReason():
            return translate("This medium was due at the time. A later record does not change that.")
        case reasons.OtherMediumWrittenReason(due_medium=None):
            return translate("Written although no medium was safe to overwrite.")
        case reasons.OtherMediumWrittenReason():
            return translate("Written instead of {due_medium}.", **placeholders)
        case reasons.AppendedReason(due_medium=None):
            return translate("A backup was appended to {medium}.", **placeholders)
        case reasons.AppendedReason():
            return translate(
                "A backup was appended to {medium}. The full backup to {due_medium} was not made.", **placeholders
            )
        case reasons.WrittenEarlyReason():
            return translate("Made early, on {day}.", **placeholders)
        case _:
            assert_never(reason)


def format_write_decision(decision: WriteDecision, language: Language) -> str:
    """Return `decision` as text in `language`. A refusal also names the due medium, if there is one."""
    translate, reason = language.translate, decision.reason
    match reason:
        case reasons.OverwriteReason():
            return language.join_sentences(
                translate("{label} may be written.", label=reason.label),
                format_overwritten_backups(reason.backup_dates, language),
            )
        case reasons.BlankMediumReason():
            return translate("{label} may be written. It contains no backup.", label=reason.label)
        case reasons.ContentsUnknownReason():
            return translate("{label} may be written. What it contains is not known.", label=reason.label)
        case reasons.EarlyWriteReason():
            return translate("{label} may be written early, as the backup of {day}.", **vars(reason))
        case reasons.AppendOnlyReason():
            return translate(
                "A backup may be appended to {label}. Nothing on it may be overwritten.", label=reason.label
            )
        case reasons.OverdueReason():
            return translate("No backup is due today, but {label} is overdue and may be written.", label=reason.label)
        case reasons.AlreadyDoneReason():
            return translate("The backup of {day} is already done, on {label}.", **vars(reason))
        case reasons.NothingDueReason():
            return language.join_sentences(
                translate("No backup is due on {day}.", day=reason.day), format_reason(reason.reason, language)
            )
        case reasons.NoMediumReason():
            return format_reason(reason.reason, language)
        case _:
            return language.join_sentences(_format_refusal(reason, language), _format_load_hint(decision, language))


def _format_load_hint(decision: WriteDecision, language: Language) -> str:
    """Return the instruction in `language` to load `decision.due_medium`, or "" if that is None."""
    if decision.due_medium is None:
        return ""
    if isinstance(decision.reason, reasons.UnlabelledDiskReason):
        return language.translate("Plug in disk {label}.", label=decision.due_medium)
    return language.translate("Load {label}.", label=decision.due_medium)


def _format_refusal(refusal: RefusalReason, language: Language) -> str:
    translate, placeholders = language.translate, vars(refusal)
    match refusal:
        case reasons.UnknownMediumReason() | reasons.OutOfServiceReason(state=State.EXTRA):
            return translate("Do not write {label}: it is not a medium of this rotation.", **placeholders)
        case reasons.OutOfServiceReason(state=State.HELD):
            return translate("Do not write {label}: it is on hold, so its backup must be kept.", **placeholders)
        case reasons.OutOfServiceReason(state=State.LOST):
            return translate("Do not write {label}: it is reported as lost or broken.", **placeholders)
        case reasons.OutOfServiceReason():
            return translate("Do not write {label}: it is no longer in use.", **placeholders)
        case (
            reasons.ArchiveMediumReason()
            | reasons.NewestBackupReason()
            | reasons.LaterBackupReason()
            | reasons.OutOfTurnReason()
        ):
            return _format_wrong_medium_refusal(refusal, language)
        case reasons.NewestUnknownReason():
            return translate(
                "Do not write any medium: it is not known which one has the newest backup. The schedule change of "
                "{change_date} is not applied, and no backup has been recorded since then. Ask the administrator.",
                **placeholders,
            )
        case reasons.BusyReason():
            return translate("A backup to {label} is running. Leave {label} in the drive.", **placeholders)
        case reasons.UnlabelledDiskReason():
            return translate("No backup disk found at {mount_point}.", **placeholders)
        case reasons.OtherRotationReason():
            return translate("Do not write this medium: it is {label} of another rotation, {name}.", **placeholders)
        case reasons.MissingRecordsReason():
            return translate("Do not write {label}: it has records that are missing from the journal.", **placeholders)
        case reasons.UnreadableCopyReason():
            return translate("Do not write {label}: its copy of the journal cannot be read.", **placeholders)
        case _:
            assert_never(refusal)


def _format_wrong_medium_refusal(
    refusal: reasons.ArchiveMediumReason
    | reasons.NewestBackupReason
    | reasons.LaterBackupReason
    | reasons.OutOfTurnReason,
    language: Language,
) -> str:
    translate, placeholders = language.translate, vars(refusal)
    match refusal:
        case reasons.ArchiveMediumReason(backup_date=None):
            return translate("Do not write {label}: it is an archive.", **placeholders)
        case reasons.ArchiveMediumReason():
            return translate(
                "Do not write {label}: it is an archive, and that destroys the backup of {backup_date}.", **placeholders
            )
        case reasons.NewestBackupReason(backup_date=None):
            return translate("Do not write {label}: it may contain the newest backup.", **placeholders)
        case reasons.NewestBackupReason():
            return translate("Do not write {label}: that destroys the newest backup, of {backup_date}.", **placeholders)
        case reasons.LaterBackupReason():
            return translate("Do not write {label}: that destroys a later backup, of {backup_date}.", **placeholders)
        case reasons.OutOfTurnReason(backup_date=None):
            return translate("Do not write {label}: it is not its turn.", **placeholders)
        case reasons.OutOfTurnReason():
            return translate("Do not write {label}: that destroys the backup of {backup_date}.", **placeholders)
        case _:
            assert_never(refusal)

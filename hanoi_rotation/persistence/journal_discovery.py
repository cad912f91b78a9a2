"""Finding a config's journal, and distinguishing a lost journal from one that never existed."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from hanoi_rotation.config.loader import JOURNAL_SUFFIX, Config, ConfigPaths
from hanoi_rotation.core.engine.timeline import Timeline, TimelineOptions
from hanoi_rotation.core.model.settings import DAY, to_toml
from hanoi_rotation.core.updates.config_edits import get_file_name
from hanoi_rotation.errors import ConfigError, HanoiError, JournalError
from hanoi_rotation.journal.journal_file import EMPTY_JOURNAL, Journal, read_journal
from hanoi_rotation.journal.migrations.format_1 import find_start_date
from hanoi_rotation.persistence.config_discovery import read_config
from hanoi_rotation.system import files
from hanoi_rotation.system.public_holidays import HOLIDAY_PROVIDER


class RotationIdentity(NamedTuple):
    """The values that identify the rotation of a config or a journal."""

    rotation_ids: set[str]  # current and former ids; a label file may contain any of them
    explicit_id: str | None  # the config's `id`, if it has one
    start_date: str

    def is_same_rotation(self, other_identity: RotationIdentity) -> bool:
        """Return True if `other_identity` has a common id, or an equal `start_date` if `explicit_id` is None."""
        has_common_id = not self.rotation_ids.isdisjoint(other_identity.rotation_ids)
        return has_common_id or (self.explicit_id is None and self.start_date == other_identity.start_date)


def get_rotation_identity(config: Config | None, journal: Journal = EMPTY_JOURNAL) -> RotationIdentity:
    """Return the identity of `config`, of `journal`, or of both. The journal's plan takes precedence."""
    rotation_ids = {*journal.rotation_ids, *([config.id] if config and config.id else [])}
    if plan := journal.plan:
        return RotationIdentity(rotation_ids, plan.rotation, str(plan.keys.get("start")))
    if config:
        return RotationIdentity(rotation_ids, config.id, str(config.plan_keys["start"]))
    return RotationIdentity(rotation_ids, None, str(find_start_date(journal.records) or ""))


class ResolvedJournal(NamedTuple):
    """The journal that a config uses."""

    journal: Journal  # empty if there is none
    live_config_path: Path | None = None  # the journal's own config, if the loaded config is a copy of it


def resolve_journal(config: Config, cached_journal: Journal) -> ResolvedJournal:
    """Read the journal of `config`, reusing `cached_journal` if the file is unchanged.

    Raise `JournalError` if its directory is missing, or if it belongs to another rotation.
    """
    journal_path = config.journal_path
    with files.translate_os_errors("read", journal_path, JournalError):
        if files.stat_or_none(journal_path.parent) is None:
            raise JournalError(f"The journal's directory {journal_path.parent} is missing. Mount it, or create it.")
        journal = read_journal(journal_path, cached_journal) if files.stat_or_none(journal_path) else EMPTY_JOURNAL
    plan = journal.plan
    if plan is None:
        if config.id and not journal.records:  # `config` may be a renamed copy of a config in the same directory
            for _, sibling_journal, live_config_path in _iter_sibling_journals(config):
                if live_config_path and config.id in sibling_journal.rotation_ids:
                    return ResolvedJournal(sibling_journal, live_config_path)
        return ResolvedJournal(journal)
    journal_setting = f"journal = {to_toml(config.path.name + JOURNAL_SUFFIX)}"
    if config.id and plan.rotation and config.id != plan.rotation:
        raise JournalError(
            f"The id in {journal_path} differs from the config's, {to_toml(config.id)}. "
            f"If it is this rotation's journal, give the config the same id: id = {to_toml(plan.rotation)}\n"
            "If it is another rotation's, give this one its own, "
            f"with this line at the top of the config: {journal_setting}"
        )
    for other_config in _iter_configs_sharing_journal(config, plan.config):
        has_matching_id = bool(config.id) and config.id == plan.rotation
        if other_config.settings.name != config.settings.name and not has_matching_id:
            raise JournalError(
                f"{journal_path} is the journal of another rotation, {other_config.path}. "
                f"Give this one its own, with this line at the top of the config: {journal_setting}"
            )
        if other_config.path.name != config.path.name:
            return ResolvedJournal(journal, other_config.path)
    return ResolvedJournal(journal)


def diagnose_missing_journal(config: Config, now: datetime) -> str | None:
    """Return an error message with the likely cause if the journal of `config` is empty or missing at `now`.

    Return None if there is no evidence that a journal ever existed.
    """
    journal_path = config.journal_path
    with files.translate_os_errors("read", journal_path, JournalError):
        file_stat = files.stat_or_none(journal_path)
        if file_stat is None and journal_path.is_symlink():
            return (
                f"{journal_path} is a link to {journal_path.readlink()}, which does not exist. "
                "Mount the share, or repair the link."
            )
        if file_stat and file_stat.st_size and not files.read_bytes(journal_path, 100, JournalError).strip(b"\0"):
            return f"{journal_path} has nothing but zero bytes, as after a power cut. Restore it from a copy."
        if file_stat is None and journal_path.parent.resolve() != config.path.parent:
            return f"{journal_path} is missing. Mount its directory, or move the journal there."
    for sibling_path, sibling_journal, owner_config_path in _iter_sibling_journals(config):
        if owner_config_path is None and _is_candidate_journal(config, sibling_journal):
            return (
                f"{journal_path} is missing, and {sibling_path.name} has no config. "
                "If you renamed the config, rename the journal too."
            )
    if (config.id or file_stat) and _has_past_backup_day(config, now):
        return (
            f"{journal_path} is {'empty' if file_stat else 'missing'}, though the rotation has begun. "
            "If the config was moved or renamed, put the journal beside it under that name. "
            "Otherwise restore it from a copy. "
            "If you only want a calendar, add this line at the top of the config: journal = false"
        )
    return None


def _is_candidate_journal(config: Config, journal: Journal) -> bool:
    """Return whether `journal` may belong to `config`.

    If `config.id` is None, equal `media` values are sufficient, because `start` may have been edited.
    """
    config_identity, journal_identity = get_rotation_identity(config), get_rotation_identity(None, journal)
    has_same_media = journal.plan is not None and journal.plan.keys.get("media") == config.plan_keys["media"]
    return (
        config_identity.is_same_rotation(journal_identity)
        or journal_identity.is_same_rotation(config_identity)
        or (config.id is None and has_same_media)
    )


def _iter_configs_sharing_journal(config: Config, recorded_path: str) -> Iterator[Config]:
    """Yield the config at the plan's `recorded_path`, if it is not `config` and uses the same journal file."""
    # The plan may have been copied from a disk, so a network path in it is not trusted.
    local_paths = [] if recorded_path.startswith(("//", "\\\\")) else [Path(recorded_path)]
    for path in dict.fromkeys([config.path.parent / get_file_name(recorded_path), *local_paths]):
        with suppress(OSError, ValueError):
            if path != config.path and path.is_file() and not path.samefile(config.path):
                try:
                    other_config = read_config(path)
                except ConfigError:  # the file may contain an incomplete edit
                    other_config = config._replace(paths=ConfigPaths(path, config.journal_path))
                if other_config.journal_path.samefile(config.journal_path):
                    yield other_config


def _iter_sibling_journals(config: Config) -> Iterator[tuple[Path, Journal, Path | None]]:
    """Yield each other journal in the directory of `config`: its path, its contents, and its config's path or None."""
    for journal_path in sorted(set(config.path.parent.glob(f"*{JOURNAL_SUFFIX}")) - {config.journal_path}):
        with suppress(HanoiError, OSError, ValueError):
            journal = read_journal(journal_path)
            default_name = f"{journal_path.name.removesuffix(JOURNAL_SUFFIX)}{config.path.suffix}"
            owner_config_path = journal_path.with_name(
                get_file_name(journal.plan.config) if journal.plan else default_name
            )
            if owner_config_path != config.path:
                yield journal_path, journal, owner_config_path if files.stat_or_none(owner_config_path) else None


def _has_past_backup_day(config: Config, now: datetime) -> bool:
    """Return whether `config` has a backup day before the day of `now`.

    The current day is excluded, because the first backup job may be the first command to use the config.
    """
    timeline = Timeline(config.settings, (), now, TimelineOptions(HOLIDAY_PROVIDER))
    return any(
        day_result.calendar_day.is_open
        for day_result in timeline.iter_results_between(config.settings.start, timeline.today - DAY)
    )

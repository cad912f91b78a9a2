"""`today`: which medium to load, and whether the loaded one may be written."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from hanoi_rotation.cli.common_options import (
    ConfigOption,
    NowOption,
    OrAppendOption,
    OutputOption,
    open_rotation_service,
)
from hanoi_rotation.cli.console import (
    detect_terminal,
    print_data,
    print_error,
    print_text,
)
from hanoi_rotation.core.queries.reasons import Answer, BusyReason, WriteDecision
from hanoi_rotation.errors import HanoiError, UsageError, emit_warning
from hanoi_rotation.export.formats import infer_format
from hanoi_rotation.rotation_service import RotationService
from hanoi_rotation.text.day_messages import format_write_decision
from hanoi_rotation.text.terminal_layout import PLAIN_TERMINAL, format_paragraph
from hanoi_rotation.text.today import iter_daily_instruction_lines
lazy from hanoi_rotation.export.json_csv import to_json
lazy from hanoi_rotation.export.today_page import write_error_page
lazy from hanoi_rotation.results import to_public_day, to_public_verdict
lazy from hanoi_rotation.rotation import Rotation

TODAY_FORMAT_BY_SUFFIX = {".txt": "text", ".json": "json", ".html": "html", ".htm": "html"}
EXIT_CODE_BY_ANSWER = {Answer.WRITE: 0, Answer.APPEND: 0, Answer.NOT_DUE: 1, Answer.REFUSED: 3}


def today(
    context: typer.Context,
    date: Annotated[
        str | None, typer.Option(metavar="DAY", help="Ask about another day: YYYY-MM-DD or tomorrow.")
    ] = None,
    loaded: Annotated[str | None, typer.Option(metavar="LABEL", help="Ask if this medium may be written.")] = None,
    mount: Annotated[
        list[str] | None, typer.Option(metavar="FOLDER", help="Ask if the disk here may be written.")
    ] = None,
    or_append: OrAppendOption = False,
    format: Annotated[
        Literal["text", "label", "json", "html"] | None,
        typer.Option(case_sensitive=False, help="Default: by the ending of -o, or else text."),
    ] = None,
    output: OutputOption = None,
    config: ConfigOption = None,
    now: NowOption = None,
) -> None:
    """Show which medium to load today, and what that overwrites.

    With --format label, --loaded or --mount, the exit code is 0 to write, 1 if no backup is due, and 3 to refuse.
    """
    output_path = None if output in (None, "-") else output
    output_format = format or (infer_format(Path(output_path), TODAY_FORMAT_BY_SUFFIX) if output_path else "text")
    is_write_query = loaded is not None or mount is not None or or_append or output_format == "label"
    if is_write_query and (output_path or output_format == "html"):
        raise UsageError(
            "-o and --format html cannot be combined with --loaded, --mount, --or-append or --format label. "
            "Remove the options of one group."
        )
    decision: WriteDecision | None
    if is_write_query:
        service = open_rotation_service(context)
        decision = service.get_write_decision(loaded, date, mount, or_append)
        _print_write_decision(service, decision, date, output_format)
    else:
        try:
            decision = _write_daily_instructions(open_rotation_service(context), date, output_format, output_path)
        except Exception:
            if output_path and output_format == "html":  # otherwise the existing page shows a stale label
                with suppress(HanoiError):  # report the original exception
                    write_error_page(Path(output_path))
            raise
    for warning in decision.warnings if decision else ():
        emit_warning(warning)
    if decision and (
        is_write_query or (decision.answer is Answer.REFUSED and not isinstance(decision.reason, BusyReason))
    ):
        raise typer.Exit(EXIT_CODE_BY_ANSWER[decision.answer])


def _print_write_decision(
    service: RotationService, decision: WriteDecision, raw_date: str | None, output_format: str
) -> None:
    """Print `decision` in `output_format`, as the result of --format label, --loaded or --mount.

    `service` provides the schedule entry and the language for `raw_date`.
    """
    verdict = to_public_verdict(decision)
    if output_format == "json":
        rotation = Rotation(service)
        print_data(
            to_json({**vars(rotation.today() if raw_date is None else rotation.day(raw_date)), "loaded": verdict})
        )
    elif output_format == "text":
        print_text(format_paragraph(format_write_decision(decision, service.get_language(raw_date)), detect_terminal()))
    elif verdict:
        print_data(f"{verdict.medium}\n")
    elif verdict.answer is Answer.REFUSED:
        print_error("Error", verdict.message)


def _write_daily_instructions(
    service: RotationService, raw_date: str | None, output_format: str, output_path: str | None
) -> WriteDecision | None:
    """Write the instructions of `service` for `raw_date` in `output_format`, and return their write decision.

    They are written to `output_path`, or to stdout if it is None.
    """
    instructions = service.get_daily_instructions(raw_date)
    if output_format == "text":
        text = "".join(
            iter_daily_instruction_lines(
                instructions, service.get_language(raw_date), PLAIN_TERMINAL if output_path else detect_terminal()
            )
        )
    else:
        text = to_json(to_public_day(instructions.day)) if output_format == "json" else Rotation(service).page(raw_date)
    if output_path:
        service.write_output(output_path, [text])
    else:
        (print_text if output_format == "text" else print_data)(text)
    return instructions.decision

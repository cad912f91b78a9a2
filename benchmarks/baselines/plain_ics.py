"""The iCalendar baseline, built with `Event.add()`. Its input is the computed schedule, so scheduling is not timed."""

import gc

gc.set_threshold(500_000)  # as the product does, before its imports

import json
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from icalendar import Calendar, Event

now = datetime.now(UTC)
calendar = Calendar()
calendar.add("version", "2.0")
calendar.add("prodid", "-//plain//EN")
for day in json.loads(Path(sys.argv[1]).read_text())["days"]:
    start = date.fromisoformat(day["date"])
    description_lines = [day["reason"].capitalize() + "."]
    if day["overwrites"]:
        description_lines.append(f"Overwrites the backup of {date.fromisoformat(day['overwrites']):%a %Y-%m-%d}.")
    if day["eject"]:
        description_lines.append("A closed day follows: ask the administrator to pause the job.")
    event = Event()
    event.add("uid", f"{start:%Y%m%d}-bench@hanoi-rotation")
    event.add("dtstart", start)
    event.add("dtend", start + timedelta(days=1))
    event.add(
        "summary", f"{day['medium']} - backup (bench)" if day["medium"] else f"No backup: {day['closure']} (bench)"
    )
    event.add("description", "\n".join([*description_lines, f"Exported {now:%Y-%m-%d %H:%M}."]))
    event.add("dtstamp", now)
    event.add("sequence", 1)
    event.add("transp", "TRANSPARENT")
    calendar.add_component(event)
sys.stdout.buffer.write(calendar.to_ical())
gc.freeze()

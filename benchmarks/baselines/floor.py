"""The lower bound for the run time of `today`: a typer app that validates a pydantic model and loads the holidays."""

import gc

gc.set_threshold(500_000)  # as the product does, before its imports

from datetime import date

import holidays
import typer
from pydantic import BaseModel


class Config(BaseModel):
    name: str
    start: date
    media: list[str]


def main(name: str = "bench") -> None:
    config = Config.model_validate({"name": name, "start": "2069-01-02", "media": ["A", "B"]})
    print(config.start in holidays.country_holidays("DE", subdiv="BY", years=[2069, 2070], language="en_US"))


try:
    typer.run(main)
finally:  # typer ends with SystemExit
    gc.freeze()

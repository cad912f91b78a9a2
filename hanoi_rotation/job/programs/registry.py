"""The programs that `run --with` can use, by name."""

from hanoi_rotation.job.programs.base import BackupProgram
from hanoi_rotation.job.programs.borg import Borg
from hanoi_rotation.job.programs.restic import Restic
from hanoi_rotation.job.programs.tar import Tar

PROGRAMS: dict[str, BackupProgram] = {program.name: program for program in (Restic(), Borg(), Tar())}

"""Rolling a repository back to its checkpoint."""

import subprocess

import pytest
from harness.file_fixtures import read_directory_tree

from hanoi_rotation.job.disk import rollback


class TestRollback:
    @pytest.fixture
    def repository(self, tmp_path):
        for relative_path in ("data/0/1", "index.1", "locks/old"):
            (tmp_path / "repository" / relative_path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "repository" / relative_path).write_text(relative_path)
        rollback.save_checkpoint(tmp_path / "repository", tmp_path / "state", r"index\.\d+")
        subprocess.run("mkdir data/1; touch data/1/2 index.2; rm index.1 locks/old", shell=True, cwd="repository")
        return tmp_path / "repository"

    def test_rollback_deletes_new_files_and_restores_replaced_files(self, repository, tmp_path):
        rollback.restore_checkpoint(repository, tmp_path / "state")
        assert read_directory_tree(repository) == {"data/0/1": b"data/0/1", "index.1": b"index.1"}

    def test_rollback_is_skipped_after_an_external_prune(self, repository, tmp_path):
        (repository / "data/0/1").unlink()
        rollback.restore_checkpoint(repository, tmp_path / "state")
        assert set(read_directory_tree(repository)) == {"data/1/2", "index.2"}

    @pytest.mark.parametrize("state_json", ["", "[]", '["data"'])
    def test_rollback_is_skipped_if_the_state_file_is_damaged(self, repository, tmp_path, state_json):
        (tmp_path / "state" / "paths.json").write_text(state_json)
        rollback.restore_checkpoint(repository, tmp_path / "state")
        assert set(read_directory_tree(repository)) == {"data/0/1", "data/1/2", "index.2"}

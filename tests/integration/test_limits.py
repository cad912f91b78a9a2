"""The documented limits on levels, media, dates and file sizes."""

import os


class TestLimits:
    def test_level_count_is_limited_to_16(self, harness):
        assert harness.write_config(media=list(range(16)), days='"daily"').get_due_label("01-05") == (0, "0")
        assert "16 levels" in harness.write_config(media=list(range(17))).run_with_now_option("01-05", "today").err

    def test_media_count_is_limited_to_1000(self, harness):
        assert harness.write_config(media=[list(range(999)), "B"]).get_due_label("01-07") == (0, "1")
        assert (
            "1,000 media"
            in harness.write_config(media=[list(range(1000)), "B"]).run_with_now_option("01-05", "today").err
        )

    def test_date_range_is_limited_to_100_years(self, harness):
        assert harness.run_with_now_option("01-05", "today", "--date", "2126-01-05").code == 0
        for arguments in (
            ["today", "--date", "2126-01-06"],
            ["schedule", "--year", 2126],
            ["today", "--now", "2200-01-01"],
        ):
            assert "100 years" in harness.run_with_now_option("01-05", *arguments).err

    def test_config_size_is_limited_to_1_mb(self, harness):
        config_bytes = harness.config.read_bytes() + b"#"
        harness.config.write_bytes(config_bytes.ljust(2**20))
        assert harness.run_with_now_option("01-05", "today").code == 0
        harness.config.write_bytes(config_bytes.ljust(2**20 + 1))
        assert "1 MB" in harness.run_with_now_option("01-05", "today").err

    def test_journal_size_is_limited_to_100_mb(self, harness):
        harness.journal.touch()
        os.truncate(harness.journal, 100 * 2**20 + 1)
        assert "100 MB" in harness.run_with_now_option("01-05", "today").err

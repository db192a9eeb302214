"""Recorded games: one game, files of them, arrays for learning, and their moves in words."""

from cabriola.training.records.arrays import records_to_arrays
from cabriola.training.records.files import read_record, read_records, record_writer, write_records
from cabriola.training.records.record import GameRecord

__all__ = ["GameRecord", "read_record", "read_records", "record_writer", "records_to_arrays", "write_records"]

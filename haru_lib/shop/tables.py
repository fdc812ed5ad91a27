"""Read one of the shop's CSV files, however a spreadsheet saved it."""

import csv
import io
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from haru_lib.base.text import NotText, read_text
from haru_lib.shop.values import day, optional_day, put_year_first

MAX_BYTES = 20_000_000

Parser = Callable[[str], object]


class ShopDataError(ValueError):
    """A shop file cannot be used. The message names the file, the line and the cause."""


def read_table(path: Path, columns: Mapping[str, Parser]) -> pd.DataFrame:
    """The named columns of a CSV file, each value read by its column's parser. The index is the line number."""
    content = _read(path)
    header, rows = _find_header(path, content, list(columns))
    dated = [header.index(name) for name, parse in columns.items() if parse in (day, optional_day)]
    respelt = put_year_first(row[index] for _, row in rows for index in dated if index < len(row))
    records: dict[int, dict[str, object]] = {}
    for line, row in rows:
        if any(row[len(header) :]):
            raise ShopDataError(
                f"{path.name} {line}행: 칸이 머리글보다 많습니다. 쉼표가 든 값은 큰따옴표로 감싸 주세요."
            )
        values = dict(zip(header, row, strict=False))
        record = records[line] = {}
        for name, parse in columns.items():
            value = values.get(name, "")
            try:
                record[name] = parse(respelt.get(value, value) if parse in (day, optional_day) else value)
            except ValueError as error:
                raise ShopDataError(f"{path.name} {line}행, {name} 열의 값 {value!r}: {error}.") from None
    return pd.DataFrame(list(records.values()), index=list(records), columns=list(columns))


def _read(path: Path) -> str:
    if not path.is_file():
        raise ShopDataError(f"쇼핑몰 데이터 파일이 없습니다: {path}")
    if path.stat().st_size > MAX_BYTES:
        raise ShopDataError(f"{path.name}: 파일이 {MAX_BYTES // 1_000_000}MB보다 큽니다.")
    try:
        return read_text(path).replace("\N{NO-BREAK SPACE}", " ")
    except NotText:
        raise ShopDataError(f"{path.name}: 글자를 읽을 수 없습니다. 'CSV UTF-8' 형식으로 다시 저장해 주세요.") from None


def _find_header(path: Path, content: str, names: list[str]) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Try each separator until a row near the top holds every column name; return it and the rows below."""
    missing = names
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(content, newline=None), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
        except csv.Error as error:
            raise ShopDataError(f"{path.name} {reader.line_num}행: CSV로 읽을 수 없습니다({error}).") from None
        for position, (line, row) in enumerate(rows[:20]):
            header = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in row]
            if repeated := [name for name in names if header.count(name) > 1]:
                raise ShopDataError(f"{path.name} {line}행: {repeated[0]} 열이 두 번 나옵니다.")
            missing = min(missing, [name for name in names if name not in header], key=len)
            if not missing:
                return header, rows[position + 1 :]
    raise ShopDataError(f"{path.name}: 머리글에 {', '.join(missing)} 열이 없습니다.")

"""Workbooks for tests."""

import io
import zipfile

from openpyxl import Workbook


def workbook(rows, edit=None, xml=()):
    """The bytes of a workbook. `edit` changes its sheet, and `xml` has replacements that openpyxl cannot write."""
    book = Workbook()
    book.active.title = "Loans"
    for row in rows:
        book.active.append(row)
    if edit:
        edit(book.active)
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
        for name in old.namelist():
            content = old.read(name).decode().replace(" />", "/>").replace("<v></v>", "<v/>")
            for before, after in xml if name.endswith("sheet1.xml") else ():
                assert before in content
                content = content.replace(before, after)
            new.writestr(name, content)
    return changed.getvalue()

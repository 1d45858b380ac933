"""Three-line tables for Word, which are ruled above, below, and under their headings.

A table is built as XML in one piece, because python-docx takes seconds to fill a large one cell by
cell. Widths are in twips, which are twentieths of a point.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

from docx.document import Document as WordFile
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from discrim.base.messages import Translator
from discrim.report.document import TableBlock

_TEXT_WIDTH = 9070  # Between A4's margins.
_CHARACTER_WIDTH = 96
_CELL_PADDING = 190
_MOST_SQUEEZE = 1.12  # A table that is too wide by no more than this is set in smaller type.
_MOST_STRETCH = 1.8  # A narrow table is widened towards the margins by no more than this.
_MOST_ROWS_KEPT_WHOLE = 22  # A longer table may break across pages, but not from its note.

_UNDERLINE = '<w:tcBorders><w:bottom w:val="single" w:sz="6" w:color="000000"/></w:tcBorders>'


def add_table(file: WordFile, table: TableBlock, translator: Translator) -> None:
    """Add the table at the end of the file, in several panels if it is wider than the page."""
    wrapped_widths = _in_twips(table.widths(wrapped=True))
    unwrapped_widths = _in_twips(table.widths())
    panels = table.panels(wrapped_widths, _MOST_SQUEEZE * _TEXT_WIDTH)
    for number, columns in enumerate(panels, 1):
        if number > 1:
            note = file.add_paragraph(translator("report.continued", label=table.label), "Note")
            note.paragraph_format.keep_with_next = True
        least = [wrapped_widths[column] for column in columns]
        most = [unwrapped_widths[column] for column in columns]
        panel = _Panel(
            table=table,
            widths=dict(zip(columns, _fitted_widths(least, most), strict=True)),
            alignments={
                column: "right" if table.is_numeric(column) else "left" for column in columns
            },
            small_type=sum(least) > _TEXT_WIDTH,
            is_last=number == len(panels),
        )
        # The body's last element holds the page's settings, and must stay last.
        file.element.body.sectPr.addprevious(parse_xml(panel.xml()))


def _in_twips(character_counts: Sequence[int]) -> list[int]:
    return [count * _CHARACTER_WIDTH + _CELL_PADDING for count in character_counts]


def _fitted_widths(least: Sequence[int], most: Sequence[int]) -> list[int]:
    """Return the columns' widths on the page, given what each needs with and without wrapping.

    Spare room goes first to the columns whose text would wrap, and then to all in proportion.
    """
    spare = max(_TEXT_WIDTH - sum(least), 0)
    wanted = max(sum(most) - sum(least), 1)
    granted = min(spare / wanted, 1)
    widths = [low + granted * (high - low) for low, high in zip(least, most, strict=True)]
    stretch = min(_TEXT_WIDTH / sum(widths), _MOST_STRETCH)
    return [int(width * stretch) for width in widths]


@dataclass(frozen=True, kw_only=True)
class _Panel:
    """Those of a table's columns that are set side by side, as one of Word's tables."""

    table: TableBlock
    widths: Mapping[int, int]  # By the index of each of the panel's columns, from left to right.
    alignments: Mapping[int, str]  # By the same indices: "left" or "right".
    small_type: bool
    is_last: bool  # Whether the table's note comes next.

    def xml(self) -> str:
        """Return the panel as a `w:tbl` element."""
        grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in self.widths.values())
        rows = "".join([*self._heading_rows(), *self._body_rows()])
        return (
            f"<w:tbl {nsdecls('w')}>{self._properties()}<w:tblGrid>{grid}</w:tblGrid>{rows}</w:tbl>"
        )

    def _properties(self) -> str:
        """Return the XML for a centred table of fixed widths, ruled at its top and bottom."""
        rules = "".join(
            f'<w:{side} w:val="single" w:sz="12" w:space="0" w:color="000000"/>'
            for side in ("top", "bottom")
        )
        margin = 45 if self.small_type else 70
        margins = "".join(f'<w:{side} w:w="{margin}" w:type="dxa"/>' for side in ("left", "right"))
        total_width = sum(self.widths.values())
        return (
            f'<w:tblPr><w:tblW w:w="{total_width}" w:type="dxa"/><w:jc w:val="center"/>'
            f'<w:tblBorders>{rules}</w:tblBorders><w:tblLayout w:type="fixed"/>'
            f"<w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>"
        )

    def _heading_rows(self) -> list[str]:
        """Return the XML of the one or two rows of headings, which repeat on every page."""
        upper_cells = []
        lower_cells = []
        for upper_heading, columns in self.table.groups(self.widths):
            if upper_heading:
                width = sum(self.widths[column] for column in columns)
                properties = f'<w:gridSpan w:val="{len(columns)}"/>{_UNDERLINE}'
                upper_cells.append(self._cell(upper_heading, width, "center", properties))
            for column in columns:
                heading = self.table.header[column]
                if self.table.spans and not upper_heading:
                    # A heading with no upper one is merged down through both rows.
                    start = '<w:vMerge w:val="restart"/>'
                    upper_cells.append(self._heading_cell(heading, column, start))
                    lower_cells.append(self._heading_cell("", column, "<w:vMerge/>"))
                else:
                    lower_cells.append(self._heading_cell(heading, column))
        return [
            f"<w:tr><w:trPr><w:cantSplit/><w:tblHeader/></w:trPr>{''.join(cells)}</w:tr>"
            for cells in (upper_cells, lower_cells)
            if cells
        ]

    def _heading_cell(self, heading: str, column: int, merge: str = "") -> str:
        return self._cell(heading, self.widths[column], self.alignments[column], merge + _UNDERLINE)

    def _body_rows(self) -> list[str]:
        """Return the XML of each row of the table's body."""
        n_rows = len(self.table.rows)
        kept_whole = n_rows <= _MOST_ROWS_KEPT_WHOLE
        rows = []
        for number, row in enumerate(self.table.rows, 1):
            keep = self.is_last if number == n_rows else kept_whole
            cells = "".join(
                self._cell(row[column].text, width, self.alignments[column], keep_with_next=keep)
                for column, width in self.widths.items()
            )
            rows.append(f"<w:tr><w:trPr><w:cantSplit/></w:trPr>{cells}</w:tr>")
        return rows

    def _cell(
        self,
        text: str,
        width: int,
        alignment: str,
        properties: str = "",
        *,
        keep_with_next: bool = True,
    ) -> str:
        """Return a cell's XML. `properties` is further XML for it, such as a border."""
        style = "SmallTableText" if self.small_type else "TableText"
        keep = "<w:keepNext/>" if keep_with_next else ""
        return (
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{properties}'
            '<w:vAlign w:val="center"/></w:tcPr>'
            f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{keep}<w:jc w:val="{alignment}"/></w:pPr>'
            f'<w:r><w:t xml:space="preserve">{escape(text)}</w:t></w:r></w:p></w:tc>'
        )

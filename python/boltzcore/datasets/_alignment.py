"""Multiple sequence alignments in FASTA, A2M, A3M or Stockholm. Needs the extra ``bio``."""

import io
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_letters, ascii_lowercase

import numpy as np

from .._checks import check_choice
from .._warnings import warn
from ._files import GZIP_ERRORS, NOT_UTF8, FilePath, open_bytes

_ALPHABETS = {"protein": "-ACDEFGHIKLMNPQRSTVWY", "rna": "-ACGU", "dna": "-ACGT"}
_SYMBOLS = (ascii_letters + "-.~_*?").encode()
_INSERTIONS = (ascii_lowercase + ".~").encode()
_HH_SUITE_ANNOTATIONS = {"ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_pred", "aa_dssp"}


@dataclass(frozen=True, eq=False)
class Alignment:
    """Aligned sequences as integers.

    Attributes
    ----------
    codes : int32 array of shape (n_sequences, n_sites)
    names : list of str
        The id of each sequence, in the file's order.
    alphabet : str
        ``alphabet[code]`` is the letter of a code. Code 0 is the gap, "-".
    """

    codes: np.ndarray
    names: list[str] = field(repr=False)
    alphabet: str


def read_alignment(path: FilePath, alphabet: str = "protein") -> Alignment:
    """Read a FASTA, A2M, A3M or Stockholm alignment, gzipped or not, without its insertions.

    `alphabet` is "protein", "rna" or "dna". The last two take T and U for each other, and any
    other letter outside the alphabet becomes a gap. Insertions are the columns that a Stockholm
    ``#=GC RF`` line marks, or else the lower-case letters and dots of A2M and A3M. Where a file
    is all in lower case, or mixes the cases within a column, every column is kept.
    """
    letters = _ALPHABETS[check_choice("alphabet", alphabet, _ALPHABETS)]
    try:
        import Bio  # noqa: F401
    except ModuleNotFoundError as error:
        raise ImportError("read_alignment needs Biopython: pip install biopython") from error
    path = Path(path).expanduser()
    try:
        text = _read_text(path)
        parse = _parse_stockholm if re.match(r"#\s*STOCKHOLM", text) else _parse_fasta
        names, rows, reference = parse(text)
        sites = _sites(names, _as_bytes(names, rows), reference, path).tobytes().upper()
        _check_alphabet(sites, alphabet, path)
    except (ValueError, *GZIP_ERRORS) as error:
        raise ValueError(f"cannot read the alignment {path}: {error}") from None
    table = np.zeros(256, np.int32)
    table[list(letters.encode())] = range(len(letters))
    if alphabet != "protein":
        table[list(b"TU")] = 4
    return Alignment(table[np.frombuffer(sites, np.uint8).reshape(len(names), -1)], names, letters)


def _read_text(path: Path) -> str:
    with open_bytes(path) as file:
        data = file.read()
    data = data.replace(b"\n\0", b"\n").removesuffix(b"\0")  # ends each entry of an A3M database
    try:
        if b"\0" not in data:
            return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read().strip()
    except UnicodeDecodeError:
        pass
    raise ValueError(NOT_UTF8)


def _parse_fasta(text: str) -> tuple[list[str], list[str], None]:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    text = re.sub(r"\n[#;].*", "", "\n" + text).lstrip()  # comments
    is_pir = re.match(r">(P1|F1|D[LC]|R[LC]|N[13]|XX);", text)  # would pass its titles as letters
    if text and (is_pir or not text.startswith(">")):
        start = text[:40].splitlines()[0]
        raise ValueError(f"it starts with {start!r}: convert it to FASTA, A2M, A3M or Stockholm")
    names, rows = [], []
    for title, row in SimpleFastaParser(io.StringIO(text)):
        name = (title.split() or [""])[0]
        if name not in _HH_SUITE_ANNOTATIONS:
            names.append(name)
            rows.append(row)
    # A last "*" ends the sequence, unless it shares a column with the other rows' letters.
    if len(set(map(len, rows))) > 1 or all(row.endswith("*") for row in rows):
        rows = [row.removesuffix("*") for row in rows]
    return names, rows, None


def _parse_stockholm(text: str) -> tuple[list[str], list[str], str | None]:
    from Bio import AlignIO

    body, end, rest = text.partition("\n//")
    if not end:
        raise ValueError("it lacks the last line of Stockholm, '//', so it may be cut short")
    if rest:
        raise ValueError("it goes on after the first '//': save each alignment in its own file")
    # Biopython gets only the rows and RF, since it fails on some annotations, and gets "~" for
    # ".", which it would turn into "-". Its own check of the lengths names no sequence.
    lines, lengths, in_block = ["# STOCKHOLM 1.0"], Counter[str](), set[str]()
    for line in body.split("\n"):
        name, *parts = line.split() or [""]
        if not name:
            in_block.clear()
        elif name == "#=GC" and parts[:1] == ["RF"]:
            lines.append(f"#=GC RF {''.join(parts[1:])}")
        elif not name.startswith("#"):
            if name in in_block:
                raise ValueError(f"the name {name!r} is repeated within a block of Stockholm")
            in_block.add(name)
            lengths[name] += len(row := "".join(parts))
            lines.append(f"{name} {row.replace('.', '~')}")
    if not lengths:
        return [], [], None
    _check_lengths(list(lengths), list(lengths.values()), "columns")
    alignment = AlignIO.read(io.StringIO("\n".join(lines)), "stockholm")
    rows = [str(record.seq) for record in alignment]
    return list(lengths), rows, alignment.column_annotations.get("reference_annotation")


def _as_bytes(names: list[str], rows: list[str]) -> list[bytes]:
    if not rows:
        raise ValueError("it holds no sequences")
    encoded = [row.encode() for row in rows]
    for name, row in zip(names, encoded, strict=True):
        if strange := row.translate(None, _SYMBOLS):
            raise ValueError(f"sequence {name!r} holds {strange.decode()[0]!r}: no letter or gap")
    return encoded


def _sites(names: list[str], rows: list[bytes], reference: str | None, path: Path) -> np.ndarray:
    """The characters outside insertions, of shape (n_sequences, n_sites)."""
    widths = [len(row) for row in rows]
    if not any(row.lower() != row for row in rows):  # without upper case, case marks nothing
        rows = [row.upper() for row in rows]
    matches = [row.translate(None, _INSERTIONS) for row in rows]
    n_matches = [len(row) for row in matches]
    if len(set(widths)) > 1:  # A3M, or a fault, which is told in the reading that fits more rows
        if _commonest(widths)[1] > _commonest(n_matches)[1] or widths == n_matches:
            _check_lengths(names, widths, "columns")
        _check_lengths(names, n_matches, "columns outside insertions")
        return _grid(matches)

    grid = _grid(rows)
    if reference is not None:
        return grid[:, [mark not in ".-_~" for mark in reference]]
    upper = ((grid >= ord("A")) & (grid <= ord("Z"))).any(axis=0)
    lower = ((grid >= ord("a")) & (grid <= ord("z"))).any(axis=0)
    dots = ((grid == ord(".")) | (grid == ord("~"))).any(axis=0)
    dashes = (grid == ord("-")).any(axis=0)
    if dots.any() and not ((lower | dots) & (upper | dashes)).any():  # A2M
        return grid[:, ~(lower | dots)]
    if b"." not in rows[0] and 2 * np.count_nonzero(grid == ord(".")) > grid[1:].size:
        warn(
            f"{path} is mostly '.' below its first sequence, which was read as gaps. If '.' "
            "repeats the first sequence's letter, export the alignment with its letters in full"
        )
    if (lower & upper).any():  # soft-masked
        if len(set(n_matches)) == 1 or (dots.any() and dashes.any()):
            warn(
                f"{path} resembles A2M or A3M, but has columns with both upper and lower case, so "
                "every column was kept. If lower case marks insertions, remove them from the file"
            )
        return grid
    if lower.any():
        warn(
            f"{path} has {lower.sum()} columns in lower case, which were dropped as insertions, "
            "though their gaps are not those of A2M. To keep them, put the file in upper case"
        )
    return grid[:, ~lower]


def _grid(rows: list[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), len(rows[0]))


def _commonest(lengths: list[int]) -> tuple[int, int]:
    """The commonest length and its count."""
    return Counter(lengths).most_common(1)[0]


def _check_lengths(names: list[str], lengths: list[int], unit: str) -> None:
    usual = _commonest(lengths)[0]
    for name, length in zip(names, lengths, strict=True):
        if length != usual:
            raise ValueError(
                f"sequence {name!r} has {length} {unit} and {names[lengths.index(usual)]!r} has "
                f"{usual}: the sequences must be aligned"
            )


def _check_alphabet(sites: bytes, alphabet: str, path: Path) -> None:
    letters = sites.translate(None, b"-.~_*?X")
    if not letters:
        raise ValueError("it holds no known letters outside insertions")
    foreign = len(letters.translate(None, b"ACGTUN")) / len(letters)  # about 0.7 in proteins
    if alphabet != "protein" and foreign > 0.25:
        raise ValueError(
            f"{foreign:.0%} of its letters are not in alphabet={alphabet!r}: "
            "for amino acids, pass alphabet='protein'"
        )
    if alphabet == "protein" and foreign < 0.1:
        warn(
            f"{path} was read with alphabet='protein', but {1 - foreign:.0%} of its letters are "
            "A, C, G, T, U or N. For nucleotides, pass alphabet='rna' or alphabet='dna'"
        )

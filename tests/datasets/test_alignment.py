import gzip
import subprocess
import sys

import numpy as np
import pytest

from boltzcore.datasets import read_alignment

pytest.importorskip("Bio")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ROWS = ["MKV-LE", "MR--LD", "-KVWIE"]


def fasta(*rows):
    return "".join(f">{name} a title\n{row}\n" for name, row in zip("abc", rows, strict=False))


def stockholm(*rows, reference=None):
    lines = [f"{name}  {row}" for name, row in zip("abc", rows, strict=False)]
    lines += [f"#=GC RF  {reference}"] if reference else []
    return "\n".join(["# STOCKHOLM 1.0", *lines, "//\n"])


FASTA = fasta(*ROWS)
A2M = ["MK..V-LE.", "MRgs--LD.", "-Kp.VWIE."]
A3M = fasta("MKV-LE", "MRgs--LD", "-KpVWIEk")
INTERLEAVED = """# STOCKHOLM 1.0
#=GF CC
#=GS a AC P00001.1

a         MK..V
#=GR a PP 99..8
b         MRgs-
c\t-Kp.V
#=GC RF   xx..x

a         -LE
#=GR a PP .99
b         -LD
c         WIE
#=GC SS_cons HHH
#=GC RF   xxx
//
"""
SAME_ALIGNMENT = {
    "fasta": FASTA,
    "wrapped": FASTA.replace("L", "\nL"),
    "lower case": FASTA.lower(),
    "dots for gaps": FASTA.replace("-", "."),
    "lower case and dots": FASTA.lower().replace("-", "."),
    "soft-masked": fasta("mkv-LE", "MR--LD", "-KVwie"),
    "unknown letters": fasta("MKVXLE", "MRBZLD", "?KVWIE"),
    "stars": fasta(*(row + "*" for row in ROWS)),
    "one star": FASTA.replace("LD", "LD*"),
    "a2m": fasta(*A2M),
    "a2m without its inserted rows": fasta(*(row + ".." for row in ROWS)),
    "a3m": A3M,
    "colabfold": "#6\t1\n" + A3M.replace(">c", "\0>c") + "\0",
    "hh-suite": ">ss_dssp\nCCHHHC\n>ss_pred PSIPRED\nCCHHHC\n>ss_conf\n987789\n" + A3M,
    "pfam seed": stockholm(*(row.replace("-", ".") for row in ROWS)),
    "pfam full": stockholm(*A2M),
    "rfam seed": stockholm("MK--V-LE", "MRGS..LD", "-KP-VWIE", reference="mK.~vxLE"),
    "interleaved": INTERLEAVED,
}


def read(tmp_path, content, *alphabet):
    path = tmp_path / "family"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_alignment(path, *alphabet)


def spelled(alignment):
    return ["".join(alignment.alphabet[code] for code in row) for row in alignment.codes]


@pytest.mark.parametrize("text", SAME_ALIGNMENT.values(), ids=SAME_ALIGNMENT)
def test_every_form_gives_the_same_alignment(tmp_path, text):
    for content in [
        text,
        text.rstrip(),
        gzip.compress(text.encode()),
        "\ufeff" + text.replace("\n", "\r\n"),
        "\n" + text.replace("\n", " \n\t\n"),
    ]:
        alignment = read(tmp_path, content)
        assert (spelled(alignment), alignment.names) == (ROWS, ["a", "b", "c"])
        assert alignment.codes.dtype == np.int32 and alignment.codes.flags.c_contiguous


def test_the_codes_of_each_alphabet(tmp_path):
    assert read(tmp_path, fasta("-ACDEFGHIKLMNPQRSTVWY")).codes.tolist() == [list(range(21))]
    for alphabet, letters in [("rna", "-ACGU"), ("dna", "-ACGT")]:
        alignment = read(tmp_path, fasta("-acgtn", "uacgr-"), alphabet)
        assert alignment.codes.tolist() == [[0, 1, 2, 3, 4, 0], [4, 1, 2, 3, 0, 0]]
        assert alignment.alphabet == letters


def test_a_column_of_gaps_or_with_a_stop_is_a_site(tmp_path):
    assert spelled(read(tmp_path, fasta("M.K.", "M.RE"))) == ["M-K-", "M-RE"]
    assert spelled(read(tmp_path, stockholm("M-.K", "M-eR"))) == ["M-K", "M-R"]
    assert spelled(read(tmp_path, fasta("MK*", "MRE"))) == ["MK-", "MRE"]


def test_names_may_repeat_in_fasta(tmp_path):
    alignment = read(tmp_path, FASTA.replace(">b", ">a"))
    assert (spelled(alignment), alignment.names) == (ROWS, ["a", "a", "c"])


@pytest.mark.parametrize(
    ("rows", "expected", "message"),
    [
        (["MK--L", "MRgsL"], ["MKL", "MRL"], "2 columns in lower case, which were dropped"),
        (["MkL", "MrL"], ["ML", "ML"], "1 columns in lower case"),
        (["MkLE", "MLeE"], ["MKLE", "MLEE"], "every column was kept"),
        (["MKL-", "M.LE", "MrLE"], ["MKL-", "M-LE", "MRLE"], "every column was kept"),
        (["MKLE", ".R.."], ["MKLE", "-R--"], "repeats the first sequence"),
        (["ACGU", "ACGT"], ["ACG-", "ACGT"], "alphabet='protein', but 100%.*alphabet='rna'"),
    ],
)
def test_a_doubtful_reading_warns(tmp_path, rows, expected, message):
    with pytest.warns(UserWarning, match=message):
        assert spelled(read(tmp_path, fasta(*rows))) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no sequences"),
        (stockholm(), "no sequences"),
        (fasta("", ""), "no known letters"),
        (fasta("--", "X-"), "no known letters"),
        (fasta("MKV", "MKVL", "MKVL"), "'a' has 3 columns and 'b' has 4"),
        (fasta("mkvl", "mkv"), "'b' has 3 columns and 'a' has 4"),
        (fasta("mkVL", "MKVL", "MKV"), "'c' has 3 columns and 'a' has 4"),
        (A3M[:-3], "'c' has 5 columns outside insertions and 'a' has 6"),
        (stockholm("MKV", "MK"), "'b' has 2 columns and 'a' has 3"),
        (stockholm("MKV", reference="xx"), "RF length 2, expected 3"),
        (stockholm("MKV", "MRV").replace("b ", "a "), "'a' is repeated"),
        (INTERLEAVED * 2, "each alignment in its own file"),
        (INTERLEAVED.partition("a         -LE")[0], "cut short"),
        (fasta("MKV", "MK3"), "'b' holds '3'"),
        (fasta("MKV", "MK\u2013"), "'b' holds '\u2013'"),
        ("CLUSTAL W\n\na MKV\nb MRV\n", "starts with 'CLUSTAL W': convert it"),
        (">P1;a\nfirst\nMKV*\n>P1;b\nother\nMRV*\n", "starts with '>P1;a': convert it"),
        (FASTA.encode("utf-16"), "save it as UTF-8"),
        (FASTA.encode("utf-16-le"), "save it as UTF-8"),
        (">caf\xe9\nMKV\n".encode("cp1252"), "save it as UTF-8"),
        (gzip.compress(FASTA.encode(), mtime=0)[:-12], "Compressed file ended"),
    ],
)
def test_a_malformed_file_is_refused_with_its_name_and_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=f"family: .*{message}"):
        read(tmp_path, content)


def test_a_wrong_alphabet_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"not in alphabet='rna'.*alphabet='protein'"):
        read(tmp_path, FASTA, "rna")
    with pytest.raises(ValueError, match=r"alphabet must be one of .*got 'amino'"):
        read(tmp_path, FASTA, "amino")


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "family").write_text(FASTA)
    assert spelled(read_alignment("~/family")) == ROWS


def test_only_the_call_needs_biopython():
    code = "import sys; sys.modules['Bio'] = None; import boltzcore as bc; "
    code += "bc.datasets.read_alignment('family')"
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "ImportError: read_alignment needs Biopython: pip install biopython" in errors


def test_the_kunitz_domain(data_home):
    alignment = read_alignment(data_home / "protein" / "PF00014.fasta.gz")
    assert alignment.codes.shape == (13_600, 53)
    assert alignment.names[0] == "A0A0V1MAN1_9BILA/990-1042"
    assert spelled(alignment)[0] == "-CLDELHPGRCSNYVERWYYDRGTKKCRSFQYGGCGGNRNHFYSKENCIFHC-"

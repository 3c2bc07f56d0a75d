"""How CSV text is read."""

import pytest
from shown import cat, put, table

CELLS = "placement/unplaced/cells.csv"
LINKS = "connectivity/silent/connections.csv"
CLEAN = """\
id,chunk,x,y,z,rot_x,rot_y,rot_z,morphology,labels,depth
0,0,1.5,2.0,3.0,,,,,"a, b;c",0.25
1,1,60.0,2.25,3.0,,,,,,
"""
SPELLINGS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "no last newline": CLEAN.strip(),
    "empty rows": "\n,,,\n" + CLEAN.replace("\n", "\n\n,,,,,,,,,,\n"),
    "title": 'Cells of 2024, "draft" 2,,\n\n' + CLEAN,
    "titles with a heading": "id,mouse 7\nyear,2024\nlabels,none\n" + CLEAN,
    "case and order": 'LABELS, Z, Y, X, depth\n,3,2.25,60,\n"a, b;c", 3, 2, 1.5, .25\n',
    "pandas": ',id,x,y,z,labels,depth\n7,0.0,1.5,2.0,3.0,"a, b;c",0.25\n8,1.0,60.0,2.25,3.0,,\n',
    "pandas twice": ',Unnamed: 0,x,y,z,labels,depth\n0,7,1.5,2,3,"a, b;c",0.25\n1,8,60,2.25,3,,\n',
    "write.csv": (
        '"","x","y","z","morphology","labels","depth"\n"1",1.5,2,3,NA,"a, b;c",0.25\n'
        '"2",6e+01,2.25,3,NA,NA,NA\n'
    ),
    "write.csv2": (
        '"";"x";"y";"z";"labels";"depth"\n"1";1,5;2;3;"a, b;c";0,25\n"2";60;2,25;3;"";NA\n'
    ),
    "write.table": (
        '"x"\t"y"\t"z"\t"labels"\t"depth"\n"1"\t1.5\t2\t3\t"a, b;c"\t0.25\n'
        '"2"\t60\t2.25\t3\t""\tNA\n'
    ),
    "numpy": '# made by a script\n# x,y,z,labels,depth\n1.5,2,3,"a, b;c",0.25\n60,2.25,3,,\n',
    "tabs": "x\ty\tz\tlabels\tdepth\n1.5\t2\t3\ta, b;c\t0.25\n60\t2.25\t3\t\t\n",
    "semicolons": 'sep=;\nx;y;z;labels;depth;;\n1.5;2;3;"a, b;c";0.25;;\n60;2.25;3;;;;\n',
    "joined with cat": (
        '\ufeffx,y,z,labels,depth\n1.5,2,3,"c;a, b",0.25\n\ufeffx,y,z,labels,depth\n60,2.25,3,,\n'
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_csv_reads_like_the_clean_file(network, spelling):
    put(network, CELLS, SPELLINGS[spelling])
    assert cat(network, CELLS).decode() == CLEAN


@pytest.mark.parametrize(
    "path, text, cause",
    [
        (CELLS, "x,y,z\n1,5,2,5,3,5\n", "line 2: 6 fields, but the header has 3; decimal commas"),
        (CELLS, "x,y,z,depth\n1,5,2,3,\n", "line 2: 5 fields, but the header has 4"),
        (CELLS, 'x,y,z\n"1,234",2,3\n', "line 2: '1,234' in column 'x' has a comma"),
        (CELLS, "x;y;z\n1,5;2;3\n1.234;2;3\n", "line 3: '1.234' in column 'x' is ambiguous"),
        (CELLS, "x;y;z\n1.234,5;2;3\n", "thousands"),
        (CELLS, "x,y,z\r\n\r\n1,2\r\n", "line 3: 2 fields"),
        (CELLS, "x,y,z\n1,2,\n", "line 2: a position needs all"),
        (CELLS, "x,y,z\n1,2,3 um\n", "'3 um' in column 'z' is not a number"),
        (CELLS, "x,y,z\n1,2,1e9\n", "line 2:"),
        (CELLS, "x,y,z,Z\n1,2,3,4\n", "line 1: two columns are named 'z'"),
        (CELLS, "x,y,z,,depth\n1,2,3,4,5\n", "field 4, '4', is in no named column"),
        (CELLS, "chunk,x,y,z\n4.29497E+09,1,2,3\n", "has lost digits"),
        (CELLS, "chunk,x,y,z\n0,1,2,3\n0,,,\n", "both with and without a position"),
        (CELLS, "x,y,z,morphology\n1,2,3,ghost\n", "line 2: there is no morphology 'ghost'"),
        (CELLS, 'x,y,z,labels\n1,2,3,"open\n4,5,6,b\n', "a quote is never closed"),
        (CELLS, 'x,y,z,labels\n1,2,3,5" disk\n', "line 2: a quote is out of place"),
        (CELLS, "x,y,z,labels\n1,2,3,café\n".encode("cp1252"), "line 2: not UTF-8"),
        (CELLS, "a,b,c\n1,2,3\n", "no header that names columns among id, chunk, x"),
        (CELLS, "just words\n", "no header"),
        (CELLS, "id,x,y,z\n0,60,2,3\n1,1,2,3\n", "line 2: the id is 0, but this cell gets 1"),
        (CELLS, 'x,y,z,labels\n1,2,3,"' + "open\n" * 300_000, "a quote has been open"),
        (CELLS, "x,y," + ",".join(map("k{}".format, range(3000))) + "\n", "at most 2000 columns"),
        (CELLS, "0,0,0,1,2,3,,,,,\n", "11 fields and no header, but the file has 10 columns"),
        (CELLS, "x;y;z\n1.234;2;3\n", "every point may separate thousands"),
        (LINKS, "pre,post,pre_point\n1,2,9007199254740993\n", "would be rounded"),
        (CELLS, "x,y,z,root\n1,2,3,864691135474648897\n", "'root' would be rounded"),
        (CELLS, "x,y,z,root\n1,2,3,-9007199254740993.0\n", "'root' would be rounded"),
        (CELLS, '"X","y","z"\n1,2,3\n', "'X' could be x, or the row numbers of R"),
        (CELLS, "x y z\n1 2 3\n", "has spaces between its fields"),
        (CELLS, '"x" "y" "z"\n"1" 1 2 3\n', "has spaces between its fields"),
        (CELLS, b"PAR1\x15\x04\x15\n\x00\xff", "this is a Parquet file"),
        (LINKS, "pre,pre_source_id,post\n1,2,3\n", "both pre and pre_source_id"),
        (LINKS, "pre_source_id,post\n1,2\n", "have no source_id"),
        (LINKS, "pre;post\n1.000;2\n", "may separate thousands"),
        (LINKS, "pre,post\n1.5,2\n", "not a whole number"),
        (LINKS, "pre,post\n1,257\n", "line 2: post is 257, but that type has 257 cells"),
        (LINKS, "pre,post\n-1,2\n", "pre is -1"),
        (LINKS, "pre,post,weight\n1,2,3\n", "the column 'weight' is unknown"),
        (LINKS, "pre,post,weight\n", "bsbfs put --skip COLUMN"),
        (CELLS, "x,y,z,note\n1,2,3,odd\n", "'note' is not a number; bsbfs put --skip COLUMN"),
        (CELLS, "score,id\nhigh,0\n", "line 2: 'high' in column 'score' is not a number"),
        (LINKS, "pre,target\n1,2\n", "'target' is unknown: the headings are pre, post, and"),
        (LINKS, "pre,pre_branch\n1,2\n", "the column 'post' is missing"),
        (LINKS, "1,2\n", "without a header, columns go by the file's own order"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_what_could_be_misread_is_refused(network, sample, path, text, cause):
    assert cause in put(network, path, text, "--append", status=1).stderr
    assert network.read_bytes() == sample.read_bytes()


def test_rows_without_a_header_go_by_the_files_order(network):
    put(network, LINKS, "3,1,2,4,,\n", "--append")
    put(network, LINKS, "5;0;1;6,0;-1;-1\n", "--append")
    assert cat(network, LINKS).split()[1:] == [b"3,1,2,4,-1,-1", b"5,0,1,6,-1,-1"]
    assert "a header is needed" in put(network, LINKS, "3,1,2,4,0,0\n", status=1).stderr


@pytest.mark.parametrize("flags", [[], ["--append"]])
def test_a_header_of_other_words_is_told_the_headings(network, flags):
    said = put(network, LINKS, "source,target\n0,1\n", *flags, status=1).stderr
    assert "'source,target'" in said and "pre, post, and optionally pre_branch, pre_point" in said


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_na_is_text_only_in_quotes(network, delimiter):
    put(network, "morphologies/NA.swc", "1 1 0 0 0 1 -1\n")
    rows = ['""|x|y|z|morphology|labels', '"a|""b"|1|2|3|NA| "NA"', '"NA"|1|2|3|"NA"|NA']
    put(
        network,
        CELLS,
        "\n".join([*rows, '"two\nlines"|1|2|3|NA|NA']).replace("|", delimiter),
        "--force",
    )
    texts = [(row["morphology"], row["labels"]) for row in table(cat(network, CELLS))]
    assert texts == [("", "NA"), ("NA", ""), ("", "")]


def test_awkward_text_comes_back_as_it_went(network):
    fields = [
        "'=1+1",
        "'-x",
        "''quoted",
        "'@a;b",
        '"NA"',
        r"\u0020 padded \u0020",
        r"a\\u0020b;c\\\u0020",
        '"two\r\nlines"',
        '"say ""hi"""',
    ]
    text = CLEAN.split("depth")[0] + "'+key,additional/x\n"
    text += "".join(f"{id},0,1.0,2.0,3.0,,,,,{field},1,2\n" for id, field in enumerate(fields))
    put(network, CELLS, text)
    assert cat(network, CELLS).decode() == text
    info = cat(network, "placement/unplaced/info.json").decode()
    assert '"=1+1"' in info and '"\'quoted"' in info and '["+key", "x"]' in info


def test_line_ending_in_quotes_may_be_split_between_writes(rw):
    with open(rw / CELLS, "wb", buffering=0) as file:
        file.write(b'x,y,z,labels\r\n1,2,3,"a\r')
        file.write('\n\ufeffb"\r\n'.encode())
    assert table(rw / CELLS)[0]["labels"] == "a\r\n\ufeffb"


def test_headings_may_be_words(network):
    put(network, LINKS, "Pre,Pre Branch,post,post.point\n1,2,3,4\n")
    assert cat(network, LINKS).split()[1:] == [b"1,2,-1,3,-1,4"]


def test_ids_as_numpy_and_r_write_them(network):
    put(network, CELLS, "chunk\n1e+05\n2.814749767106550000e+14\n")
    assert [row["chunk"] for row in table(cat(network, CELLS))] == ["100000", "281474976710655"]


def test_spaces_around_a_label_are_no_part_of_it(network):
    put(network, CELLS, 'x,y,z,labels\n1,2,3," deep ; layer 4;  ;"\n')
    assert table(cat(network, CELLS))[0]["labels"] == "deep;layer 4"


def test_long_numbers_that_can_be_stored_are(network):
    put(network, CELLS, f"x,y,z,big\n1,2,3,{2**60}\n1,2,3,1e30\n")
    assert [float(row["big"]) for row in table(cat(network, CELLS))] == [2**60, 1e30]


def test_the_row_numbers_of_r_can_be_skipped_beside_x(network):
    put(network, CELLS, "X,x,y,z\n7,1,2,3\n", "--skip", "X")
    assert table(cat(network, CELLS))[0]["x"] == "1.0"


@pytest.mark.parametrize("heading", ["Gain", "Labels"])
def test_a_heading_that_fits_two_columns_is_refused(network, heading):
    put(network, CELLS, "x,y,z,gain,GAIN,additional/Labels\n1,2,3,4,5,6\n")
    said = put(network, CELLS, f"id,{heading}\n0,7\n", "--update", status=1).stderr
    assert f"the column '{heading}' could be" in said

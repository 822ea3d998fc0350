"""The layouts that the field's tools write, filled with invented values."""

import numpy as np
import pytest

from fastdr import read_table

# Three features by four samples, whose classes are leaf, leaf, root and root.
VALUES = [[10, 12, 55, 61], [7, 0, 1, 3], [250, 190, 305, 280]]
A, B, C = ("|".join(map(str, row)) for row in VALUES)
S, CLASSES = "s_1|s_2|s_3|s_10", "leaf|leaf|root|root"
SHEET = "sample|organ\ns_10|root\ns_1|leaf\ns_3|root\ns_2|leaf\n"
GENES = f"gene|{S}\na|{A}\nb|{B}\nc|{C}\n"
ROWS = ["|".join(map(str, row)) for row in zip(S.split("|"), *VALUES, strict=True)]
LABELLED = "".join(f"{row}|{kind}\n" for row, kind in zip(ROWS, CLASSES.split("|"), strict=True))


def each(pattern):
    return "|".join(pattern.format(name) for name in S.split("|"))


MAXQUANT = (
    f"Protein IDs|Gene names|Peptides|{each('Peptides {}')}|Sequence coverage [%]|Score|"
    f"{each('LFQ intensity {}')}|Reverse|id\n"
    f"a|Alb|9|1|2|3|4|12.5|3.1|{A}||0\nb|Hp|4|4|4|2|1|8.5|7.7|{B}||1\nc||2|1|1|2|2|1.5|9|{C}||2\n"
)
LFQ_SHEET = SHEET.replace("s_", "LFQ intensity s_")
# The file, its sheet, and what is left out. The label is always "organ".
TOOLS = {
    "MetaboAnalyst": (GENES.replace("\na|", f"\nOrgan|{CLASSES}\na|"), None, []),
    "classes above the names": (f"organ|{CLASSES}\n{GENES}", None, []),
    "classes for a header": (GENES.replace(f"gene|{S}", f"organ|{CLASSES}"), None, []),
    "classes last": (f"{GENES}batch|x|y|x|y\norgan|{CLASSES}\n", None, ["batch"]),
    "MicrobiomeAnalyst": (f"#NAME|{S}\n#ORGAN|{CLASSES}\na|{A}\nb|{B}\nc|{C}\n", None, []),
    "Perseus": (
        f"{S}|Mol. weight [kDa]|Protein IDs\n#!{{Type}}E|E|E|E|N|T\n#!{{C:organ}}{CLASSES}||\n"
        f"{A}|12.5|a\n{B}|40.1|b\n{C}|7.7|c\n",
        None,
        ["Mol. weight [kDa]", "Type"],
    ),
    "MS-DIAL": (
        f"||organ|{CLASSES}\n||Injection order|1|2|3|4\nMetabolite name|Average Rt(min)|Average Mz|"
        f"{S}\na|1.2|101.5|{A}\nb|3.4|220.1|{B}\nc|5.1|340.7|{C}\n",
        None,
        ["Average Rt(min)", "Average Mz"],
    ),
    "MS-DIAL, with averages": (
        f"|||organ|{CLASSES}|leaf|leaf\n|||File type|{each('Sample')}|NA|NA\n"
        f"|||Batch ID|1|1|1|1|Average|Stdev\n"
        f"Alignment ID|Fill %|Average Mz|MS/MS spectrum|{S}|leaf|leaf\n"
        f"a|1|101.5|5:3|{A}|11|1\nb|0.5|220.1|7:1 9:2|{B}|3.5|3\nc|1|340.7|8:8|{C}|220|30\n",
        None,
        ["Fill %", "Average Mz", "MS/MS spectrum", "leaf"],
    ),
    "LEfSe": (f"organ|{CLASSES}\nsite|x|y|z|x\na|{A}\nb|{B}\nc|{C}\n", None, ["site"]),
    "a batch in numbers": (f"{GENES}Batch|1|1|2|2\n", SHEET, ["Batch"]),
    "nf-core, with a row for each lane": (
        GENES,
        "sample|lane|organ\ns_1|1|leaf\ns_1|2|leaf\ns_2|1|leaf\ns_3|1|root\ns_10|1|root\n",
        [],
    ),
    "GDC": (
        f"# gene-model: GENCODE v36\ngene_id|gene_name|{S}\nN_unmapped||{C}\n"
        f"a|Alb|{A}\nb|Hp|{B}\nc|Tf|{C}\n",
        SHEET,
        ["gene_name", "N_unmapped"],
    ),
    "Spectronaut": (
        f"PG.ProteinGroups|{each('[1] {}.raw.PG.Quantity')}\na|{A}\nb|{B}\nc|{C}\n",
        SHEET,
        [],
    ),
    "MZmine": (
        f"row ID|row m/z|{each('{}.mzML Peak area')}|\na|99.1|{A}|\nb|120.5|{B}|\nc|87.2|{C}|\n",
        SHEET,
        ["row m/z"],
    ),
    "Olink": (
        "NPX data||||\nAssay|a|b|c|Plate ID\nUniprot ID|P1|P2|P3|\nOlinkID|OID1|OID2|OID3|\n||||\n"
        + "".join(f"{row}|plate 1\n" for row in ROWS)
        + "||||\nLOD|1.5|0.5|2|\nMissing Data freq.|0%|25%|0%|\n",
        SHEET,
        ["Assay", "Plate ID"],
    ),
    "Orange, with one header row": (f"mS#plant|C#a|b|c|cD#organ\n{LABELLED}", None, ["plant"]),
    "HTSeq": (
        f"{GENES}__no_feature|{C}\n__ambiguous|{B}\n",
        SHEET,
        ["__no_feature", "__ambiguous"],
    ),
    "STAR": (
        f"gene|{each('{}ReadsPerGene.out.tab')}\nN_unmapped|{C}\nN_noFeature|{B}\n"
        f"a|{A}\nb|{B}\nc|{C}\n",
        SHEET,
        ["N_unmapped", "N_noFeature"],
    ),
    "featureCounts": (
        '# Program:featureCounts v2; Command:"featureCounts" "-a" "x,y.gtf"\n'
        f"Geneid|Chr|Start|End|Strand|Length|{each('/data/run_1/{}.bam')}\n"
        f"a|1;1|5;90|50;120|+;+|77|{A}\nb|2|300|900|-|601|{B}\nc|X|10|20|+|11|{C}\n",
        SHEET + "s_99|leaf\n",
        ["Chr", "Start", "End", "Strand", "Length"],
    ),
    "paths, and numbers that agree by accident": (
        f"gene|ENTREZ_ID|{each('/runs/{}/hits.bam')}\na|1|{A}\nb|70|{B}\nc|95|{C}\n",
        "sample|organ|lane\ns_10|root|1\ns_1|leaf|1\ns_3|root|2\ns_2|leaf|2\n",
        ["ENTREZ_ID"],
    ),
    "a long preamble": ("## a remark, and more\n" * 300 + GENES, SHEET, []),
    "file names in the sheet": (GENES, SHEET.replace("|r", ".CEL|r").replace("|l", ".CEL|l"), []),
    "Salmon, merged": (
        f"gene_id|gene_name|{S}\na|Alb|{A}\nb|Hp|{B}\nc|Tf|{C}\n",
        SHEET,
        ["gene_name"],
    ),
    "MaxQuant": (
        MAXQUANT,
        LFQ_SHEET,
        f"Gene names|Peptides|{each('Peptides {}')}|Sequence coverage [%]|Score|Reverse|id".split(
            "|"
        ),
    ),
    "DIA-NN": (
        "Protein.Group|Genes|N.Sequences|" + each("D:\\raw\\{}.raw") + "\n"
        f"a|Alb|4|{A}\nb|Hp|2|{B}\nc|Tf|9|{C}\n",
        SHEET,
        ["Genes", "N.Sequences"],
    ),
    "QIIME 2": (
        f"# Constructed from biom file\n#OTU ID|{S}|taxonomy\n"
        f"a|{A}|k__B; p__F\nb|{B}|k__B; p__P\nc|{C}|k__A; p__E\n",
        SHEET.replace("sample|organ", "#SampleID|organ\n#q2:types|categorical\n# a remark"),
        ["taxonomy"],
    ),
    "MetaPhlAn": (
        f"#mpa_vJan21\nclade_name|NCBI_tax_id|{S}\nUNCLASSIFIED|-1|{B}\n"
        f"a|2|{A}\nb|976|{B}\nc|1239|{C}\n",
        SHEET,
        ["NCBI_tax_id", "UNCLASSIFIED"],
    ),
    "HUMAnN": (
        f"# Gene Family|{each('{}_Abundance-RPKs')}\nUNMAPPED|{C}\na|{A}\nb|{B}\nc|{C}\n",
        SHEET,
        ["UNMAPPED"],
    ),
    "mothur": (
        "Group|a|b|c|numOtus\n" + "".join(f"{row}|3\n" for row in ROWS),
        SHEET,
        ["Group", "numOtus"],
    ),
    "cBioPortal": (
        "#Patient Identifier|First|Second|Third|Site\n#Who|One|Two|Three|Where\n"
        f"#STRING|NUMBER|NUMBER|NUMBER|STRING\n#1|1|1|1|1\nPATIENT_ID|a|b|c|ORGAN\n{LABELLED}",
        None,
        ["PATIENT_ID"],
    ),
    "cBioPortal's sheet": (
        f"Hugo_Symbol|Entrez_Gene_Id|{S}\na|11|{A}\nb|25|{B}\nc|93|{C}\n",
        "#Sample Identifier|Site\n#Which|Where\n#STRING|STRING\n#1|1\n"
        + SHEET.replace("sample", "SAMPLE_ID"),
        ["Entrez_Gene_Id"],
    ),
    "TCGA": (
        "bcr_patient_barcode|a|b|c|organ\nbarcode|first|second|third|site\n"
        f"CDE_ID:21|CDE_ID:22|CDE_ID:|CDE_ID:24|CDE_ID:25\n{LABELLED}"
        "s_11|[Not Available]|1|2|[Not Available]\n",
        None,
        ["bcr_patient_barcode"],
    ),
    "Orange": (
        "plant|a|b|c|organ\nstring|continuous|c|c|leaf root\nmeta||||class\n" + LABELLED,
        None,
        ["plant"],
    ),
}


@pytest.fixture
def read(save):
    def read(text, sheet=None, label="organ", mark="\t", **options):
        sheet = sheet and save(sheet.replace("|", mark), "sheet.txt")
        return read_table(save(text.replace("|", mark)), label, sheet, **options)

    return read


@pytest.mark.parametrize("mark", "\t,")
@pytest.mark.parametrize("tool", TOOLS)
def test_layout(read, tool, mark):
    text, sheet, left_out = TOOLS[tool]
    table = read(text, sheet, mark=mark)
    assert table.X.to_dict("list") == dict(zip("abc", VALUES, strict=True))
    assert table.y.tolist() == CLASSES.split("|")
    assert list(table.left_out) == left_out
    assert table.groups is None


def test_what_describes_samples_and_features_is_kept(read):
    assert read(TOOLS["classes last"][0]).annotations.to_dict("list") == {"batch": [*"xyxy"]}
    assert read(MAXQUANT, LFQ_SHEET).descriptions == {"a": "Alb", "b": "Hp"}
    assert read(TOOLS["Orange"][0], label=None).y.name == "organ"
    sheet = "sample|organ|RIN\ns_1|leaf|7.1\ns_2|leaf|8\ns_3|root|6.5\ns_10|root|9.2\n"
    np.testing.assert_array_equal(read(GENES, sheet).annotations["RIN"], [7.1, 8, 6.5, 9.2])
    assert "__ambiguous" in read(*TOOLS["HTSeq"][:2], keep="__ambiguous").X


def test_cbioportal_without_numbers(read):
    text = "#Patient|Sex|Site\n#STRING|STRING|STRING\n#1|1|1\nPATIENT_ID|SEX|ORGAN\n"
    table = read(text + "p1|m|leaf\np2|f|root\np3|f|leaf\n")
    assert table.X["SEX"].to_dict() == {"p1": "m", "p2": "f", "p3": "f"}


def test_spectra_in_columns(read):
    table = read(f"wn|{S}\n9000|{A}\n8996|{B}\n8992|{C}\n", label=None, samples_in="columns")
    assert table.X.to_dict("list") == dict(zip(["9000", "8996", "8992"], VALUES, strict=True))


def test_a_sample_is_not_taken_for_a_comment_or_for_units(read, refused):
    assert read("id|a|organ\n#1|1.5|p\n#2|2.5|q\n#3|4|p\n").y.tolist() == [*"pqp"]
    refused("'ND' is not a number", read, "a|b|organ\nND|ND|0\n1.5|2|1\n2.5|3|0\n3.5|1|1\n")


def test_doubtful_sample_names_are_errors(read, refused):
    misspelt = LFQ_SHEET.replace("s_3", "s3x")
    refused("no row for 1 of the 4 .*'LFQ intensity s_3'.*s3x", read, MAXQUANT, misspelt)
    refused("'s_1' .* fits several .*'Peptides s_1', 'LFQ intensity s_1'", read, MAXQUANT, SHEET)
    refused("no row for 1 .*'s_3'", read, GENES, SHEET.replace("s_3", "s"))


def test_the_file_may_name_its_label_and_categories(read, save):
    keel = "@relation r\n@attribute k{p,q}\n@attribute a real[1, 2]\n@inputs a\n@outputs k\n@data\n"
    assert read_table(save(keel + "p, 1.5\nq, 2\n")).y.tolist() == [*"pq"]
    for header in ("a|D#site|c#k", "a|site|k\nc|1 2|d\n||class"):
        table = read(f"{header}\n1.5|1|p\n2.5|2|q\n3.5|1|p\n", label=None)
        assert table.y.tolist() == [*"pqp"]
        assert table.X["site"].tolist() == [*"121"]


def test_tables_of_another_shape_say_what_to_do(read, refused):
    refused("only one sample", read, "Name|TPM\na|1.5\nb|2\nc|7\n", SHEET)
    refused("several rows for 's_1', which differ in 'organ'", read, GENES, SHEET + "s_1|root\n")
    rows = [f"{s}|OID{i}|{i}.5\n" for s in S.split("|") for i in range(12)]
    long = "SampleID|OlinkID|NPX\n" + "".join(rows)
    refused("a row for each pair of 'SampleID' and 'OlinkID'", read, long, SHEET)
    assert len(read(long, SHEET, samples_in="rows").X) == 48


def test_accounting_negatives(read, refused):
    table = read("a|b|organ\n1.5|2|p\n(0.25)|3.5-|q\n(1,200.5)|4|p\n3|1|q\n")
    assert table.X.to_dict("list") == {"a": [1.5, -0.25, -1200.5, 3], "b": [2, -3.5, 4, 1]}
    refused("is not a number", read, "a|organ\n-1.5|p\n2|p\n(0.25)|q\n3|q\n")


def test_a_sample_is_not_taken_for_a_summary(read):
    assert len(read("name|a|organ\nAl|1.5|p\nBo|2.5|q\nMax|4|p\n").X) == 3
    assert len(read("organ|a\nLow|1.5\nAverage|2.5\nLow|4\nAverage|3\n").X) == 4

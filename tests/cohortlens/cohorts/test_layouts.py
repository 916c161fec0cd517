"""The layouts of the public sets, with made-up rows, and how tables join."""

import gzip

import numpy as np
import pandas as pd
import pytest

from cohortlens.cohorts.importer import import_cohort
from cohortlens.cohorts.importing.ledger import read_ledger
from cohortlens.errors import InputError


def bring(source, kind="xray", **options):
    return import_cohort(source, name="c", kind=kind, replace=True, **options)


def values(cohort, *names):
    rows = cohort.rows[list(names)].astype(object)
    return [
        tuple(row) if len(row) > 1 else row[0] for row in rows.where(rows.notna(), None).to_numpy().tolist()
    ]


def entries(cohort, kind):
    return read_ledger(cohort).query("kind == @kind")[["item", "reason"]].to_numpy().tolist()


def test_nih(write_files):
    table = (
        "Image Index,Finding Labels,Follow-up #,Patient ID,Patient Age,Patient Sex,View Position\n"
        "00000001_000.png,Edema|Mass,0,1,058Y,M,PA\n00000001_001.png,No Finding,1,1,412,M,AP\n"
        "00000003_000.png,Mass,0,3,020Y,F,PA\n"
    )
    files = (
        "images_001/images/00000001_000.png",
        "images_002/images/00000001_001.png",
        "images_002/images/00000001_002.png",
    )
    cohort = bring(write_files(*files, table=table))
    assert values(cohort, "status", "patient", "sex", "age", "view", "Mass", "No Finding") == [
        ("excluded", "3", "female", 20, "PA", 1, 0),
        ("ok", "1", "male", 58, "PA", 1, 0),
        ("ok", "1", "male", None, "AP", 0, 1),
        ("ok", "1", None, None, None, None, None),
    ]
    assert cohort.counts.sum(axis=1).tolist() == [0, 192, 192, 192]
    assert read_ledger(cohort)["kind"].tolist() == [
        "Listed but not found",
        "Value set to missing",
        "In no table",
    ]


def test_mimic(write_files):
    tables = {
        "metadata.csv.gz": gzip.compress(
            b"dicom_id,subject_id,study_id,ViewPosition\naa-1,10000001,50000001,PA\naa-2,10000001,50000002,LL\n"
            b"bb-1,10000002,50000003,AP\n"
        ),
        "admissions.csv": "subject_id,hadm_id,race\n10000001,1,WHITE\n10000001,2,WHITE - RUSSIAN\n"
        "10000001,3,UNKNOWN\n10000002,4,ASIAN\n10000002,5,BLACK/AFRICAN AMERICAN\n10000009,6,WHITE\n",
        "patients.csv": "subject_id,gender,anchor_age\n10000001,F,52\n10000002,M,60\n",
        "chexpert.csv": "subject_id,study_id,Edema\n10000001,50000001,1.0\n10000001,50000002,\n"
        "10000002,50000003,-1.0\n",
        "checksums.csv": "sha,size\nabc,1\n",
    }
    files = [
        f"files/p10/p1000000{p}/s5000000{s}/{name}.jpg"
        for p, s, name in [(1, 1, "aa-1"), (1, 2, "aa-2"), (2, 3, "bb-1")]
    ]
    cohort = bring(write_files(*files, tables=tables))
    assert values(cohort, "patient", "study", "view", "sex", "race", "Edema", "anchor_age") == [
        ("10000001", "50000001", "PA", "female", "White", 1, 52),
        ("10000001", "50000002", "lateral", "female", "White", None, 52),
        ("10000002", "50000003", "AP", "male", None, -1, 60),
    ]
    assert "age" not in cohort.attributes and "folder" not in cohort.attributes
    assert values(cohort, "race_original")[0] == "UNKNOWN ¦ WHITE ¦ WHITE - RUSSIAN"
    assert ["patient 10000002", "Rows disagree on race"] in entries(cohort, "Conflict")
    assert entries(cohort, "Unmatched row") == [["row 7", "No image of patient '10000009'"]]
    assert "Not used" in entries(cohort, "Note")[0][1]


def test_chexpert(write_files):
    files = [
        f"train/patient0000{p}/study1/{view}.jpg"
        for p, view in [(1, "view1_frontal"), (2, "view1_frontal"), (2, "view2_lateral")]
    ]
    rows = ["Female,68,Frontal,AP,1.0", "Male,80,Frontal,PA,-1.0", "Male,80,Lateral,,"]
    table = "Path,Sex,Age,Frontal/Lateral,AP/PA,Edema\n" + "".join(
        f"CheXpert-v1.0-small/{file},{row}\n" for file, row in zip(files, rows, strict=True)
    )
    source = write_files(*files, tables={"train.csv": table})
    people = {
        "PATIENT": ["patient00001", "patient00002"],
        "GENDER": ["Female", "Female"],
        "AGE_AT_CXR": [66, 79],
    }
    people |= {"PRIMARY_RACE": ["White, non-Hispanic", "Asian"], "ETHNICITY": ["Non-Hispanic/Non-Latino"] * 2}
    pd.DataFrame(people).to_excel(source / "CHEXPERT DEMO.xlsx", index=False, engine="xlsxwriter")
    cohort = bring(source)
    assert values(cohort, "patient", "sex", "age", "race", "view", "Edema") == [
        ("patient00001", "female", 68, "White", "AP", 1),
        ("patient00002", None, 80, "Asian", "PA", -1),
        ("patient00002", None, 80, "Asian", "lateral", None),
    ]
    assert len(entries(cohort, "Conflict")) == 2


def test_padchest(write_files):
    table = (
        ",ImageID,StudyID,PatientID,PatientBirth,PatientSex_DICOM,ViewPosition_DICOM,Projection,Manufacturer_DICOM\n"
        "0,1_x.png,2053,839860488694292331637988235681460987,1930.0,F,POSTEROANTERIOR,PA,Imaging\n"
        "1,2_y.png,2054,839860488694292331637988235681460988,1940.0,M,LATERAL,L,Philips\n"
    )
    cohort = bring(write_files("1_x.png", "2_y.png", table=table))
    assert values(cohort, "sex", "view", "device") == [
        ("female", "PA", "Imaging"),
        ("male", "lateral", "Philips"),
    ]
    assert cohort.manifest.n_patients == 2


def test_odir_with_one_row_per_person(write_files):
    table = (
        "ID,Patient Age,Patient Sex,Left-Fundus,Right-Fundus,"
        "Left-Diagnostic Keywords,Right-Diagnostic Keywords,D\n"
        "1,57,Male,1_left.jpg,1_right.jpg,normal,drusen,0\n2,60,Female,2_left.jpg,2_right.jpg,myopia,normal,1\n"
    )
    cohort = bring(
        write_files("1_left.jpg", "1_right.jpg", "2_left.jpg", "2_right.jpg", table=table, colour=True), "rop"
    )
    assert values(cohort, "patient", "eye", "age", "Diagnostic Keywords", "D") == [
        ("1", "left", 57, "normal", 0),
        ("1", "right", 57, "drusen", 0),
        ("2", "left", 60, "myopia", 1),
        ("2", "right", 60, "normal", 1),
    ]


def test_the_real_odir_tables_agree_in_both_layouts(real_data):
    long = bring(real_data / "fundus/odir", "rop")
    expected = values(long, "image", "patient", "eye", "age", "sex", "eye_keywords")
    wide = bring(real_data / "fundus/odir", "rop", tables=[real_data / "tables/odir-one-row-per-person.csv"])
    assert values(wide, "image", "patient", "eye", "age", "sex", "Diagnostic Keywords") == expected


def test_eyepacs_and_aptos_name_images_without_extensions(write_files):
    cohort = bring(
        write_files("10_left.jpg", "10_right.jpg", table="image,level\n10_left,0\n10_right,2\n", colour=True),
        "rop",
    )
    assert values(cohort, "patient", "eye", "level") == [("10", "left", 0), ("10", "right", 2)]
    table = "id_code,diagnosis\n000c14,2\n123e45,4\n"
    cohort = bring(write_files("000c14.png", "123e45.png", table=table, folder="aptos", colour=True), "rop")
    assert values(cohort, "patient", "diagnosis") == [(None, 2), (None, 4)]


def test_numeric_codes_are_read_only_for_the_set_that_defines_them(write_files):
    table = "image_id,patient_id,camera,patient_age,patient_sex,exam_eye\n"
    table += "img1,1,Canon,48,1,1\nimg2,2,NIKON,18,2,2\n"
    files = "fundus_photos/img1.jpg", "fundus_photos/img2.jpg"
    cohort = bring(write_files(*files, table=table, colour=True), "rop")
    assert values(cohort, "sex", "eye", "device") == [("male", "right", "Canon"), ("female", "left", "NIKON")]
    cohort = bring(write_files(*files, table=table.replace("camera", "model"), colour=True), "rop")
    assert values(cohort, "sex", "eye") == [("1", "1"), ("2", "2")]
    assert "numeric codes" in entries(cohort, "Note")[0][1]


def test_ostrava(write_files):
    files = [
        f"images/00{p}_F_GA41_BW2905_PA44_DG{code}_PF0_D{p}_S01_{code}.jpg"
        for p, code in [(1, 1), (1, 2), (2, 8)]
    ]
    table = "ID;SEX;APGAR\n1;F;7,5\n2;F;9\n".encode("utf-8-sig")
    cohort = bring(write_files(*files, table=table, colour=True), "rop")
    assert values(cohort, "patient", "sex", "device", "stage", "birth_weight", "APGAR") == [
        ("001", "female", "D1", 0, 2905, 7.5),
        ("001", "female", "D1", 1, 2905, 7.5),
        ("002", "female", "D2", None, 2905, 9),
    ]


def test_labels_that_are_folders(write_files):
    cohort = bring(write_files("Normal/1.jpg", "Stage2/1.jpg", "laser scars/1.jpg", colour=True), "rop")
    assert values(cohort, "folder", "stage") == [("Normal", 0), ("Stage2", 1), ("laser scars", None)]
    cohort = bring(write_files("a/Neo_Normal/1.png", "b/RetCam_ROP/1.png", folder="hvd", colour=True), "rop")
    assert values(cohort, "folder_1", "device", "rop") == [("a", "Neo", 0), ("b", "RetCam", 1)]


def histograms(counts, **columns):
    return pd.concat([pd.DataFrame(columns), pd.DataFrame(counts)], axis=1)


def test_burns_histograms(tmp_path):
    counts = np.random.default_rng(0).integers(0, 5000, (7, 256))
    table = histograms(counts, File=["g", "f", "e", "d", "c", "b", "Total"], race=["ASIAN"] * 7).astype(
        object
    )
    table.loc[0, 9], table.loc[1, 9], table.loc[2, 9], table.loc[3, list(range(256))] = None, -4, "many", 0
    table.to_csv(tmp_path / "burns.csv")
    cohort = bring(tmp_path / "burns.csv")
    reasons = dict(zip(cohort.rows["image"], cohort.rows["reason"].str.split(":").str[0], strict=True))
    assert reasons == {
        "g": "",
        "f": "Invalid counts",
        "e": "Not a number",
        "d": "Blank",
        "c": "",
        "b": "",
        "Total": "Not an image",
    }
    counts[0, 9] = 0
    assert np.array_equal(cohort.counts[cohort.usable], counts[[5, 4, 0]])
    assert cohort.attributes == ("race", "race_original") and not cohort.has_images


@pytest.mark.parametrize("odd_cell", [7, None, -4, 0.5, "many"])
@pytest.mark.parametrize("first_gray", [0, 1])
def test_a_large_table_of_histograms_reads_as_a_small_one_does(tmp_path, monkeypatch, odd_cell, first_gray):
    counts = np.random.default_rng(0).integers(0, 5000, (40, 256))
    table = histograms(counts, File=[f"{row:02}" for row in range(40)]).astype(object)
    table.loc[33, 9] = odd_cell
    table[[*range(255, first_gray - 1, -1), "File"]].to_csv(tmp_path / "burns.csv", index=False)
    small = bring(tmp_path / "burns.csv")
    monkeypatch.setattr("cohortlens.cohorts.tables.reading._LARGE_BYTES", 2000)
    large = import_cohort(tmp_path / "burns.csv", name="large", kind="xray")
    assert np.array_equal(large.counts[:33, first_gray:], counts[:33, first_gray:])
    assert np.array_equal(large.counts, small.counts) and large.rows.equals(small.rows)


def test_histograms_as_percentages_without_names_and_cut_off(tmp_path):
    shares = np.random.default_rng(0).dirichlet(np.ones(255), 3)
    text = pd.DataFrame(100 * shares, columns=range(1, 256)).to_csv(index=False)
    (tmp_path / "ppi.csv").write_text(text[:-500])
    cohort = bring(tmp_path / "ppi.csv")
    assert values(cohort, "status") == ["ok", "ok", "excluded"]
    assert np.allclose(
        cohort.counts[:2, 1:] / cohort.counts[:2].sum(axis=1, keepdims=True), shares[:2], atol=1e-7
    )


def test_histograms_with_a_gray_value_missing_are_refused(tmp_path):
    histograms(np.ones((2, 256), int), File=["a", "b"]).drop(columns=17).to_csv(tmp_path / "h.csv")
    with pytest.raises(InputError, match="column 17"):
        bring(tmp_path / "h.csv")


def test_a_table_of_colours(tmp_path):
    (tmp_path / "lab.csv").write_text(
        ",Name,L,a,b\n0,5_left.png,40,20,41.5\n1,5_right.png,41,,40\n2,6_left.png,140,1,2\n"
    )
    cohort = bring(tmp_path / "lab.csv", "fundus")
    assert values(cohort, "status", "patient", "eye") == [
        ("ok", "5", "left"),
        ("excluded", "5", "right"),
        ("excluded", "6", "left"),
    ]
    assert cohort.measurements.iloc[0].to_dict() == {"lab_l": 40, "lab_a": 20, "lab_b": 41.5}
    with pytest.raises(InputError, match="looks like kind fundus"):
        bring(tmp_path / "lab.csv", "xray")


def test_repeated_rows_never_multiply_images(write_files):
    table = "image,label,age\na.png,x,1\na.png,y,1.0\nb.png,x,2\nb.png,,2\n"
    cohort = bring(write_files("a.png", "b.png", table=table))
    assert values(cohort, "label", "age") == [(None, 1), ("x", 2)]
    assert entries(cohort, "Conflict") == [["a.png", "Rows disagree on label"]]


def test_an_ambiguous_name_is_reported_not_guessed(write_files):
    cohort = bring(write_files("x/1.png", "y/1.png", "y/2.png", table="image,label\n1.png,p\n2.png,q\n"))
    assert values(cohort, "label") == [None, None, "q"]
    assert "fits several" in entries(cohort, "Unmatched row")[0][1]


def test_a_table_speaks_of_its_own_folder(write_files):
    tables = {
        "test/labels.csv": "image,label\n1.png,p\n2.png,wrong\n",
        "train/labels.csv": "image,label\n1.png,q\n2.png,r\n",
    }
    cohort = bring(write_files("test/1.png", "train/1.png", "train/2.png", tables=tables))
    usable = cohort.rows[cohort.usable]
    assert dict(zip(usable["image"], usable["label"], strict=True)) == {
        "test/1.png": "p",
        "train/1.png": "q",
        "train/2.png": "r",
    }


def test_patients_are_found_in_folders_and_in_file_names(write_files):
    table = "patient,sex\n7,F\n12,M\n"
    cohort = bring(write_files("scans/007/1.png", "scans/007/2.png", "scans/012/1.png", table=table))
    assert values(cohort, "patient", "sex") == [("7", "female"), ("7", "female"), ("12", "male")]
    cohort = bring(write_files("7_12.png", "12_7.png", "12_8.png", table=table, folder="flat"))
    assert values(cohort, "patient") == ["12", "12", "7"]


def test_an_eye_that_the_table_omits_stays_with_its_patient(write_files):
    source = write_files(
        "007_left.png", "007_right.png", table="image,patient\n007_left,7\nTotal,\n", colour=True
    )
    assert values(bring(source, "rop"), "patient") == ["7", "7"]


def test_study_numbers_that_restart_for_each_patient(write_files):
    table = "patient,study,label\npatient1,study1,a\npatient2,study1,b\n"
    cohort = bring(write_files("patient1/study1/x.png", "patient2/study1/x.png", table=table))
    assert values(cohort, "study", "label") == [("study1", "a"), ("study1", "b")]


def test_an_image_column_is_found_by_its_content(write_files):
    cohort = bring(write_files("1.png", "2.png", "3.png", table="Grad,Aufnahme\n1,3.png\n2,2.png\n3,1.png\n"))
    assert values(cohort, "Grad") == [3, 2, 1]


def test_asides_in_column_names(write_files):
    cohort = bring(
        write_files("a.png", table="File (PNG),Sex (M/F),Age (months),BMI [kg/m2]\na.png,F,7,15\n")
    )
    assert cohort.attributes == ("sex", "bmi", "Age (months)")


def test_roles_can_be_corrected_and_no_column_is_lost(write_files):
    table = "image,Nr,age,Alter,status,cohort,Name\na.png,007,young,31,dead,A,Someone\n"
    cohort = bring(
        write_files("a.png", table=table), roles={"patient": "nr", "age": "Alter", "ignore": "Name"}
    )
    assert values(cohort, "status", "patient", *cohort.attributes) == [
        ("ok", "007", 31, "young", "dead", "A")
    ]
    assert cohort.attributes == ("age", "age_original", "status_original", "cohort_original")
    assert "Name" not in cohort.read_table("table_0")


@pytest.mark.parametrize(
    ("table", "roles", "cause"),
    [
        ("image,x\nz.png,1\n", {}, r"column 'image' .*first value: 'z\.png'"),
        ("x,y\n1,2\n", {}, "No column of table.csv"),
        ("patient,x\n77,2\n", {}, "an image's patient"),
        ("image,patient\na.png,8.39E+35\n", {}, "rounded"),
        ("a.png,1\nb.png,2\n", {}, "starts with data"),
        ("image,x\na.png,1\n", {"sex": "Geschlecht"}, "No table has a column 'Geschlecht'"),
        ("image,x\na.png,1\n", {"colour": "x"}, "no role 'colour'"),
    ],
)
def test_a_table_that_does_not_fit_stops_the_import(write_files, table, roles, cause):
    source = write_files("a.png", "b.png", table=table)
    with pytest.raises(InputError, match=cause):
        bring(source, roles=roles)
    assert bring(source, tables=[]).manifest.n_images == 2


def test_dicom_headers_give_attributes_and_nothing_that_names_a_person(write_dicom, tmp_path):
    pixels = np.arange(64, dtype=np.uint16).reshape(8, 8)
    private = {"PatientName": "SECRET^NAME", "PatientBirthDate": "19570304", "AccessionNumber": "SECRET9"}
    fields = {
        "PatientSex": "F",
        "PatientAge": "061Y",
        "ViewPosition": "LL",
        "KVP": 110,
        "ExposureInuAs": 1400,
    }
    write_dicom(
        pixels,
        "s/1.2.3",
        PatientID="007",
        PatientSize=2,
        PatientWeight=80,
        Manufacturer="Acme",
        **fields,
        **private,
    )
    write_dicom(pixels + 1, "s/IM2", PatientID="Anonymous", **private)
    (tmp_path / "s/people.csv").write_text("Patient ID,race\n7,WHITE\n")
    cohort = bring(tmp_path / "s")
    assert values(cohort, "patient", "sex", "age", "view", "kvp", "exposure", "bmi", "device", "race") == [
        ("007", "female", 61, "lateral", 110, 1.4, 20, "Acme", "White"),
        (None,) * 9,
    ]
    for path in cohort.folder.rglob("*.*"):
        stored = pd.read_parquet(path).to_csv().encode() if path.suffix == ".parquet" else path.read_bytes()
        assert b"SECRET" not in stored and b"19570304" not in stored


def colours(tmp_path, **columns):
    table = pd.DataFrame(columns)
    table = table.assign(Name=[f"{row:03}.png" for row in table.index], L=40, a=20 + table.index / 100, b=30)
    table.to_csv(tmp_path / "lab.csv", index=False)
    return bring(tmp_path / "lab.csv", "fundus")


def test_sites_that_each_count_their_patients_from_one_are_kept_apart(tmp_path):
    ids, sites = [1, 2, 3, 4] * 2, ["A"] * 4 + ["B"] * 4
    cohort = colours(tmp_path, patient=ids, site=sites, sex=list("FMFMMFFM"))
    assert values(cohort, "patient") == [f"{site}:{id}" for site, id in zip(sites, ids, strict=True)]
    # Patients who visit both sites, and one slip of entry.
    cohort = colours(tmp_path, patient=ids, site=sites, sex=list("FMFMMMFM"))
    assert cohort.manifest.n_patients == 4 and entries(cohort, "Note")[0][0] == "patient 1"


def test_age_bands_stay_bands_and_codes_for_unknown_are_no_measurements(tmp_path):
    cohort = colours(tmp_path, age=["<50", "50+", "50+", "50+"], bmi=[22, -999, 31, 999])
    assert values(cohort, "age", "bmi") == [("<50", 22), ("50+", None), ("50+", 31), ("50+", None)]
    assert len(entries(cohort, "Value set to missing")) == 2
    assert values(colours(tmp_path, age=["90+", "41"], bmi=[1, 2]), "age", "bmi") == [(90, 1), (41, 2)]


def test_two_stray_quotes_do_not_give_an_image_another_rows_values(write_files):
    table = 'image,notes,age\na.png,"big,40\nb.png,ok,50\nc.png,2 cm",60\n'
    with pytest.raises(InputError, match=r"Row 2 .* quote"):
        bring(write_files("a.png", "b.png", "c.png", table=table))


def test_a_table_named_after_a_folder_speaks_of_that_folder(write_files):
    folder = write_files("train/1.png", "train/2.png", "test/1.png")
    (folder / "train.csv").write_text("image,label\n1.png,p\n2.png,q\n")
    (folder / "test.csv").write_text("image,label\n1.png,r\n")
    assert values(bring(folder), "label") == ["r", "p", "q"]

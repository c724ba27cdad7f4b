"""The public API, called with plain JSON as any language would."""

import base64
import csv
import io

import pyarrow as pa
import pyarrow.csv
import pytest

from cluster.harness import train_here

ROLES = {"target": "species"}


def encoded(data):
    return base64.b64encode(data).decode()


def arrow_bytes(path):
    table = pa.csv.read_csv(path)
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def json_rows(path):
    return pa.csv.read_csv(path).to_pylist()


def train(api, table_id, **options):
    job = api("CreateJob", {"tableId": table_id, "options": options})["job"]["id"]
    assert api("WatchJob", {"jobId": job})["job"]["state"] == "JOB_STATE_SUCCEEDED"
    return job


@pytest.mark.parametrize("form", ["csv", "arrow", "json"])
def test_every_form_of_upload_gives_the_command_lines_model(hornbeam, cluster, api, penguins, form):
    cluster.start(workers=1)
    if form == "json":
        rows = json_rows(penguins[0])
        messages = [
            {"roles": ROLES, "columns": list(rows[0]), "rows": rows[:99]},
            {"rows": rows[99:]},
        ]
    else:
        data = penguins[0].read_bytes() if form == "csv" else arrow_bytes(penguins[0])
        messages = [{"roles": ROLES, "data": encoded(data[:999])}, {"data": encoded(data[999:])}]
    job = train(api, api("UploadTable", *messages)["tableId"])
    assert cluster.fetch(job) == train_here(hornbeam, *penguins)


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_an_uploaded_model_predicts_as_the_command_line_does(
    hornbeam, cluster, api, penguins, target
):
    model = train_here(hornbeam, penguins[0], "--target", target, "--trees", 10)
    classifies = target == "species"
    printed = hornbeam("predict", "here.hbm", penguins[0], *["--probabilities"] * classifies).stdout
    expected = list(csv.DictReader(io.StringIO(printed)))

    cluster.start()
    pieces = [{"data": encoded(model[:100])}, {"data": encoded(model[100:])}]
    request = {"modelId": api("UploadModel", *pieces)["modelId"], "probabilities": classifies}
    for rows in ({"rows": json_rows(penguins[0])}, {"data": encoded(arrow_bytes(penguins[0]))}):
        answer = api("Predict", request | rows)
        if classifies:
            assert answer["labels"] == [row["prediction"] for row in expected]
            shares = [float(row[f"probability_{c}"]) for row in expected for c in answer["classes"]]
            assert answer["probabilities"] == pytest.approx(shares, abs=1e-6)
        else:
            assert answer["values"] == [float(row["prediction"]) for row in expected]


def test_a_jobs_model_predicts_until_it_is_deleted(cluster, api, penguins):
    cluster.start(workers=1)
    job = cluster.submit(*penguins)
    cluster.run("jobs", "watch", job)
    row = json_rows(penguins[0])[0]
    answer = api("Predict", {"jobId": job, "rows": [row], "classIndices": True})
    assert answer["classes"][answer["classIndices"][0]] == row["species"]
    with pytest.raises(api.Refused, match="invalid_argument(?s:.*)island"):
        api("Predict", {"jobId": job, "rows": [{k: v for k, v in row.items() if k != "island"}]})
    api("DeleteJob", {"jobId": job})
    with pytest.raises(api.Refused, match="not_found"):
        api("Predict", {"jobId": job, "rows": [row]})


def test_uploading_again_mends_a_damaged_model(hornbeam, cluster, api, penguins):
    upload = {"data": encoded(train_here(hornbeam, *penguins, "--trees", 2))}
    cluster.start()
    request = {"modelId": api("UploadModel", upload)["modelId"], "rows": json_rows(penguins[0])[:1]}
    (cluster.state / "uploaded-models" / request["modelId"]).write_text("damaged")
    with pytest.raises(api.Refused, match="data_loss"):
        api("Predict", request)
    api("UploadModel", upload)
    assert len(api("Predict", request)["labels"]) == 1


def test_a_request_id_makes_one_job_even_across_a_restart(cluster, api, penguins):
    cluster.start()
    table = api("UploadTable", {"roles": ROLES, "data": encoded(penguins[0].read_bytes())})[
        "tableId"
    ]
    request = {"tableId": table, "requestId": "once"}
    job = api("CreateJob", request)["job"]["id"]
    assert api("CreateJob", request)["job"]["id"] == job
    cluster.restart()
    assert api("CreateJob", request)["job"]["id"] == job
    with pytest.raises(api.Refused, match="already_exists"):
        api("CreateJob", request | {"options": {"seed": 1}})
    assert len(api("ListJobs", {})["jobs"]) == 1


def test_jobs_are_listed_in_pages_newest_first(cluster, api, penguins):
    cluster.start()
    newest_first = [cluster.submit(*penguins) for _ in range(5)][::-1]
    pages, token = [], ""
    while token is not None:
        page = api("ListJobs", {"pageSize": 2, "pageToken": token})
        pages.append([job["id"] for job in page["jobs"]])
        token = page.get("nextPageToken")
    assert pages == [newest_first[:2], newest_first[2:4], newest_first[4:]]


def test_bad_requests_are_refused_and_store_nothing(cluster, api):
    category = {"type": "COLUMN_TYPE_CATEGORY", "levels": ["a", "b"]}
    info = {
        "rows": 2,
        "schema": {"features": [{"name": "x", **category}], "target": {"name": "y", **category}},
    }

    def block(column, values, storage="STORAGE_UINT8", missing=b""):
        fields = {"values": encoded(bytes(values)), "missing": encoded(missing)}
        return {"block": {"column": column, "storage": storage, **fields}}

    cluster.start()
    for reason, *messages in [
        ("no level's", {"info": info}, block(0, [0, 2])),
        ("no column number 2", {"info": info}, block(2, [0, 1])),
        ("has 3 rows", {"info": info}, block(0, [0, 1, 1])),
        ("too many rows", {"info": info}, block(0, [0, 1]), block(0, [0, 1])),
        ("integer storage", {"info": info}, block(0, [0] * 8, "STORAGE_FLOAT")),
        ("missing values", {"info": info}, block(1, [0, 1], missing=b"\1\0")),
        ("ended before", {"info": info}, block(0, [0, 1])),
        ("rows, not", {"info": info | {"rows": 2**40}}),
        ("roles.target", {"data": encoded(b"x,y\n1,a\n")}),
        ("only one", {"roles": {"target": "y"}, "data": encoded(b"x,y\n")}, block(0, [0, 1])),
        ("a list or an object", {"roles": {"target": "y"}, "rows": [{"x": [1], "y": "a"}]}),
        ("new column", {"roles": {"target": "y"}, "rows": [{"y": "a"}]}, {"rows": [{"z": 1}]}),
        ("nothing", {"roles": {"target": "nothing"}, "data": encoded(b"x,y\n1,a\n2,b\n")}),
    ]:
        with pytest.raises(api.Refused, match=f"(invalid_argument|not_found)(?s:.*){reason}"):
            api("UploadTable", *messages)
    with pytest.raises(api.Refused, match="not a Hornbeam model"):
        api("UploadModel", {"data": encoded(b"some other kind of file")})
    assert cluster.json("status")["state_bytes"] == 0

    table = api("UploadTable", {"info": info}, block(1, [0, 1]), block(0, [1, 0]))["tableId"]
    for options in ({"forest": {"trees": -1}}, {"model": 99}, {"tree": {"criterion": 99}}):
        with pytest.raises(api.Refused, match="invalid_argument"):
            api("CreateJob", {"tableId": table, "options": options})

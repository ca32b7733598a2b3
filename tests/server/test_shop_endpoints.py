def test_baskets(client, model):
    expected = model.basket(["i8", "42"], k=3, exclude=["i14"]).to_pylist()
    assert client.get("/basket?item=i8&item=42&k=3&exclude=i14").json() == expected
    assert client.post("/basket", json={"items": ["i8", 42], "k": 3, "exclude": ["i14"]}).json() == expected
    assert [row["fallback"] for row in client.get("/basket?k=2").json()] == [True, True]


def test_audiences(client, model):
    expected = model.audience(["i8", "42"], k=3, exclude_users=["u8"]).to_pylist()
    assert client.get("/audience?item=i8&item=42&k=3&exclude_users=u8").json() == expected
    assert client.post("/audience", json={"items": ["i8", 42], "k": 3, "exclude_users": ["u8"]}).json() == expected
    for query, status in ("item=nothing", 404), ("k=3", 422), ("item=i8&item=i9&k=60000", 422):
        assert client.get(f"/audience?{query}").status_code == status

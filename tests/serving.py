"""The page's routes through Flask's test client, as the scripts call them."""

import json


class Session:
    """One tab's requests, in one language."""

    def __init__(self, client, lang="en"):
        self.client = client
        self.lang = lang

    def post(self, path, **body):
        return self.client.post(f"/api/{path}", query_string={"lang": self.lang}, json=body).json

    def get(self, path):
        return self.client.get(f"/api/{path}", query_string={"lang": self.lang})

    def example(self, name):
        return self.post(f"examples/{name}")["key"]

    def upload(self, table, name="table.csv", **query):
        """Return the key of a pandas frame as a CSV file, or of text or bytes as they are."""
        content = table if isinstance(table, str | bytes) else table.to_csv(index=False)
        query = {"name": name, "lang": self.lang, **query}
        return self.client.post("/api/files", query_string=query, data=content).json["key"]

    def preview(self, key, roles=None, previous=None, **options):
        return self.post(
            f"files/{key}/preview", options=options, roles=roles or {}, previous=previous
        )

    def order(self, key, roles, kind="analyze", **options):
        """Return the key of an order for one table."""
        body = {"kind": kind, "files": {"data": key}, "options": options, "roles": roles}
        return self.post("orders", **body)["order"]

    def make(self, order, product="view", **settings):
        """Ask for a product, and return the last answer about it."""
        state = self.post(f"orders/{order}/{product}", **settings)
        while not (state.get("file") or state.get("problem")):
            state = self.get(f"orders/{order}/{product}").json
        return state

    def download(self, order, product, **settings):
        """Return the response that has a product's file."""
        state = self.make(order, product, **settings)
        assert "problem" not in state, state
        return self.get(f"files/{state['file']}")

    def tables(self, order):
        return json.loads(self.download(order, "json").data)["tables"]

    def problem(self, key, roles, kind="analyze", **options):
        """Return the refusal of an order, whether it comes at once or from the work."""
        answer = self.post("orders", kind=kind, files={"data": key}, options=options, roles=roles)
        return self.make(answer["order"])["problem"] if "order" in answer else answer

"""The models' HTTP APIs: the endpoint, one client, and a dialect for each API."""

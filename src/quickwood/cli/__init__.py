"""The `quickwood` command. `main` declares it and imports nothing slow; the others do the work."""

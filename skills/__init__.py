"""The git repository, the manifest, SKILL.md, routing and edits."""

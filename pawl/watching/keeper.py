"""The folder's side of watching: journalling what the agent wrote, and then bringing the folder to main."""

import os
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pawl.watching.journal import Change, Journal, Standing, Swap, Write
from pawl.watching.scanning import Scan, Scanner
from pawl.watching.swapping import Swapper, open_files
from skills.files import folders_of
from workspaces.text import plural, quoted

SHELF_LIFE = timedelta(days=1)


class Keeper:
    def __init__(self, scanner: Scanner, journal: Journal, standing: Standing, say: Callable[..., None]) -> None:
        self.scanner, self.journal, self.standing, self.say = scanner, journal, standing, say
        self.writes = journal.writes(standing.first, standing.writes)
        self.swapper = None if standing.terms.observe else Swapper(scanner.root, journal)
        self._odd: dict[str, str] = {}

    def scan(self) -> Scan:
        if self.swapper and self.standing.swaps:  # A half-restored folder would read as the agent's work.
            self._finish(self.swapper)
        return self.scanner.scan(swap.shelved for swap in self.standing.shelf)

    def has_news(self, scan: Scan) -> bool:
        return bool(self._written(scan) or self._written_late(scan) or scan.odd != self._odd)

    def record(self, scan: Scan) -> None:
        """Journal all that is new in the scan."""
        standing, written = self.standing, self._written(scan)
        bursts: defaultdict[str, dict[str, Change]] = defaultdict(dict)
        for swap in self._written_late(scan):
            if swap.path in bursts[swap.base]:  # One write holds one version of a file.
                self._add(swap.base, bursts.pop(swap.base), scan)
            bursts[swap.base][swap.path] = Change(before=swap.before, after=scan.late[swap.shelved])
        for base, changes in bursts.items():
            self._add(base, changes, scan)
        for swap in standing.shelf:
            swap.old = scan.late.get(swap.shelved, swap.old)
        if written:
            # Nothing is ever taken out of an observed folder, so each burst rests on those before it.
            paths = self._differing(standing.base.files, scan) if standing.terms.observe else written
            changes = {p: Change(before=standing.base.files.get(p), after=scan.versions.get(p)) for p in paths}
            self._add(standing.base.commit, changes, scan)
        displaced = {path for path in standing.seen if not scan.odd.keys().isdisjoint((path, *folders_of(path)))}
        standing.seen = dict(scan.versions)
        self._save()
        self._set_aside(scan, {place for path in displaced for place in (path, *folders_of(path))})

    def restore(self, scan: Scan) -> None:
        """Bring the folder to main. All of the scan must be in the journal."""
        standing = self.standing
        if self.swapper is None:
            if not self._differing(standing.main.files, scan):  # Someone else has brought it there.
                standing.base = standing.main
            return
        swaps = [
            Swap(
                path=path,
                shelved=self.swapper.new_place(),
                old=scan.versions.get(path),
                new=standing.main.files.get(path),
                base=standing.base.commit,
                before=standing.base.files.get(path),
            )
            for path in self._differing(standing.main.files, scan)
        ]
        if swaps or standing.base != standing.main:
            for swap in swaps:
                self.swapper.stage(swap)
            standing.swaps = swaps
            self._finish(self.swapper)
        self._clear_shelf()

    def _finish(self, swapper: Swapper) -> None:
        self._save()  # The intent, with every write that the restore will take out.
        standing, swaps = self.standing, self.standing.swaps
        obstructed = swapper.carry_out(swaps)
        gone = [swap for swap in swaps if swap.old and not os.path.lexists(swap.shelved)]
        self._add(standing.base.commit, {swap.path: Change(before=swap.before, after=None) for swap in gone}, Scan())
        for swap in swaps:
            standing.seen.pop(swap.path, None)
            if swap.new and swap.path not in obstructed:
                standing.seen[swap.path] = swap.new
        standing.shelf += [swap for swap in swaps if swap.old]
        standing.base, standing.swaps = standing.main, []
        self._save()
        swapper.unstage()
        if paths := sorted({swap.path for swap in swaps} - obstructed):
            commit = standing.main.commit
            message = f"The folder is at main ({commit[:8]}): {plural(len(paths), 'file')} set."
            self.say("restored", message, commit=commit, paths=paths)
        for path in sorted(obstructed):
            self.say("warning", f"{quoted(path)} cannot be put in the folder: something else is in its way.")

    def _add(self, base: str, changes: dict[str, Change], scan: Scan) -> None:
        changes = {path: change for path, change in changes.items() if change.before != change.after}
        if not changes:
            return
        for change in changes.values():
            if change.after:
                self.journal.keep(scan.files[change.after])
        write = Write(number=self.standing.first + len(self.writes), base=base, changes=changes)
        self.journal.save(write)
        self.writes.append(write)

    def _save(self) -> None:
        counted, self.standing.writes = self.standing.writes, self.standing.first + len(self.writes) - 1
        self.journal.save(self.standing)
        for write in self.writes[counted - self.standing.first + 1 :]:
            paths = sorted(write.changes)
            message = f"Write {write.number} is journalled: {paths[0]}" + f" and {len(paths) - 1} more" * (
                len(paths) > 1
            )
            self.say("journalled", message, write=write.number, paths=paths)

    def _set_aside(self, scan: Scan, guarded: set[str]) -> None:
        """What no edit can carry is left alone, unless it has taken the place of a guarded file."""
        for path, problem in scan.odd.items():
            if self.swapper and path in guarded:
                self.swapper.shelve(path, place := f"{self.swapper.new_place()}.kept")
                self.say("warning", f"{quoted(path)} {problem}, so it cannot be judged. It is now at {place}.")
            elif path not in self._odd:
                self.say("warning", f"{quoted(path)} {problem}, so it is left alone and is not guarded.")
        self._odd = scan.odd

    def _clear_shelf(self) -> None:
        old = [swap for swap in self.standing.shelf if datetime.now(UTC) - swap.at > SHELF_LIFE]
        if not old:
            return
        # In this order: once nobody holds a file open, what is then read of it is final.
        held = open_files()
        final = self.scan().late
        for swap in old:
            if swap.shelved in held or final.get(swap.shelved, swap.old) != swap.old:
                swap.at = datetime.now(UTC)
                continue
            if swap.shelved in final:  # Anything else is not in the journal, so it stays.
                Path(swap.shelved).unlink()
            self.standing.shelf.remove(swap)
        self._save()

    def _written(self, scan: Scan) -> list[str]:
        return self._differing(self.standing.seen, scan)

    def _written_late(self, scan: Scan) -> list[Swap]:
        return [swap for swap in self.standing.shelf if scan.late.get(swap.shelved, swap.old) != swap.old]

    def _differing(self, versions: dict[str, str], scan: Scan) -> list[str]:
        paths = {path for path, _ in versions.items() ^ scan.versions.items()}
        return sorted(path for path in paths if self.scanner.covers(path, scan))

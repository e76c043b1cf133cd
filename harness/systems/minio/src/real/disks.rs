//! Reads MinIO's drives from the nodes' file systems, without asking MinIO.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use shakedown_core::{backend::Backend, error::Result, ledger::Key, state::Depth};
use shakedown_kind::{Kind, backend::VOLUME_ROOT};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    BUCKET, Volume,
    true_state::{Disk, Shards, Version},
};

pub const FORMAT: &str = ".minio.sys/format.json";
pub const HEALING_MARK: &str = ".minio.sys/buckets/.healing.bin";

/// Clients write on while the nodes are read one after another, and a write that is seen on only some
/// of its drives would look short of shards. So everything is read twice, and what differs is marked.
pub async fn read(kind: &Kind, volumes: &[Volume], depth: Depth) -> Result<Vec<Disk>> {
    let first = scan(kind, volumes, depth).await?;
    if depth == Depth::Shallow {
        return Ok(first);
    }
    let mut second = scan(kind, volumes, depth).await?;
    for (earlier, disk) in first.iter().zip(&mut second) {
        let keys = earlier.shards.keys().chain(disk.shards.keys());
        disk.changing = keys.filter(|key| earlier.shards.get(key) != disk.shards.get(key)).cloned().collect();
    }
    Ok(second)
}

async fn scan(kind: &Kind, volumes: &[Volume], depth: Depth) -> Result<Vec<Disk>> {
    // MinIO's files are MessagePack. Recent releases keep the healing mark, and set its `Finished` to true.
    let mut script = format!(
        r"cd {VOLUME_ROOT} || exit 0; export LC_ALL=C
        ls -d */{FORMAT} 2>/dev/null || true
        grep -LsaP 'Finished\xc3' */{HEALING_MARK} || true"
    );
    if depth == Depth::Full {
        // The 32 digits of the ETag tell one write of a key from another.
        script += &format!(r"; grep -rsaoP --include=xl.meta 'etag\xd9\x20\K[0-9a-f]{{32}}' */{BUCKET} || true");
    }
    let nodes = volumes.iter().map(|volume| &volume.node).filter(|node| depth == Depth::Full || kind.is_on(node));
    let listings =
        try_join_all(nodes.collect::<BTreeSet<_>>().into_iter().map(|node| kind.on_disks_of(node, &script))).await?;
    let mut disks = parse(listings.iter().flat_map(|listing| listing.lines()));
    Ok(volumes.iter().map(|volume| disks.remove(volume.name.as_str()).unwrap_or_default()).collect())
}

fn parse<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, Disk> {
    let mut disks = BTreeMap::<_, (Disk, BTreeMap<_, _>)>::new();
    for (volume, path) in lines.filter_map(|line| line.split_once('/')) {
        let (disk, shards) = disks.entry(volume).or_default();
        disk.formatted |= path == FORMAT;
        disk.healing |= path == HEALING_MARK;
        let shard = path.strip_prefix(BUCKET).and_then(|path| path.strip_prefix('/')?.split_once("/xl.meta:"));
        shards.extend(shard.map(|(key, etag)| (Key(key.into()), Version(xxh3_64(etag.as_bytes())))));
    }
    let sorted = |shards: BTreeMap<_, _>| Shards::sorted(shards.into_iter().collect());
    disks.into_iter().map(|(volume, (disk, shards))| (volume, Disk { shards: sorted(shards), ..disk })).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_gives_each_volume_its_marks_and_shards() {
        let listing = "a/.minio.sys/format.json\nb/.minio.sys/buckets/.healing.bin\nb/.minio.sys/format.json\n\
            a/shakedown/one/xl.meta:11\na/shakedown/two/xl.meta:22\nb/shakedown/one/xl.meta:11\nb/shakedown/two/xl.meta:33";
        let disks = parse(listing.lines());
        let version = |volume: &str, key: &str| *disks[volume].shards.get(&Key(key.into())).unwrap();
        assert_eq!(
            ["a", "b"].map(|volume| (disks[volume].formatted, disks[volume].healing)),
            [(true, false), (true, true)]
        );
        assert_eq!(version("a", "one"), version("b", "one"));
        assert_ne!(version("a", "two"), version("b", "two"));
    }
}

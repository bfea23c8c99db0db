//! The flags that give the service a data directory and a group.

use std::collections::BTreeMap;
use std::fs;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use offerwheel_service::DataDir;
use offerwheel_service::limits::DEFAULT_ELECTION_TIMEOUT;

type Peers = BTreeMap<u64, String>;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub(super) struct StorageArgs {
    /// Keep the state in this directory, so that it survives a crash
    #[arg(long, value_name = "DIR", conflicts_with_all = ["record", "demo"])]
    data_dir: Option<PathBuf>,
    /// This member's number in its group [default: 1]
    #[arg(long, value_name = "ID", requires = "data_dir")]
    node: Option<u64>,
    /// Every member of the group, this one included, by the host and port at which it is reached
    #[arg(long, value_name = "ID=ADDR,...", requires = "node", value_parser = parse_peers)]
    peers: Option<Peers>,
    /// Found a new group although some peer is silent. Only for an empty directory
    #[arg(long, requires = "peers")]
    bootstrap: bool,
    /// About how long a leader may be silent before it is replaced; five round trips or more
    #[arg(long, value_name = "MS", requires = "data_dir", default_value_t = DEFAULT_ELECTION_TIMEOUT.as_millis() as u64)]
    election_timeout_ms: u64,
    /// Begin a new data directory with what GET /v1/backup gave
    #[arg(
        long,
        value_name = "FILE",
        requires = "data_dir",
        conflicts_with = "peers"
    )]
    restore: Option<PathBuf>,
}

impl StorageArgs {
    pub(super) fn open(&self) -> Result<Option<DataDir>> {
        let Some(path) = &self.data_dir else {
            return Ok(None);
        };
        let peers = self.peers.clone().unwrap_or_default();
        let directory = DataDir::open_member(path, self.node.unwrap_or(1), peers);
        let directory = directory.with_context(|| path.display().to_string())?;
        let timeout = Duration::from_millis(self.election_timeout_ms);
        let mut directory = directory
            .election_timeout(timeout)
            .context("--election-timeout-ms")?;
        if self.bootstrap {
            directory = directory
                .bootstrap()
                .with_context(|| format!("--bootstrap: {}", path.display()))?;
        }
        let Some(file) = &self.restore else {
            return Ok(Some(directory));
        };
        let restore = || anyhow::Ok(directory.restore(fs::read(file)?)?);
        let restored = restore().with_context(|| format!("cannot restore {}", file.display()));
        restored.map(Some)
    }
}

fn parse_peers(text: &str) -> Result<Peers> {
    let mut peers = Peers::new();
    for peer in text.split(',').map(str::trim) {
        let (id, address) = peer
            .split_once('=')
            .context("expected ID=ADDR for each member")?;
        let id = id
            .parse()
            .ok()
            .with_context(|| format!("{id:?} is not a whole number"))?;
        // Members compare addresses as text, so each has one spelling.
        let address = match address.trim().parse::<SocketAddr>() {
            Ok(address) if address.port() == 0 || address.ip().is_unspecified() => {
                bail!("node {id}: the others cannot reach it at {address}")
            }
            Ok(address) => address.to_string(),
            Err(_) => address.trim().to_lowercase(),
        };
        if peers.values().any(|other| *other == address) || peers.insert(id, address).is_some() {
            bail!("{peer} repeats a number or an address");
        }
    }
    Ok(peers)
}

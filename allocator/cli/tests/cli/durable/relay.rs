//! A bad network between the members of a group.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::group::Group;
use super::tap::{Link, Tap};

/// What happens to messages from now on.
#[derive(Clone, Debug, Default)]
pub(super) struct Weather {
    /// No message gets from the first member of a pair to the second.
    pub(super) cut: BTreeSet<(usize, usize)>,
    /// How many in a hundred are lost on the way there, as many on the way back, and as many
    /// arrive a second time, late.
    pub(super) mishaps: u32,
    /// How long a message takes each way.
    pub(super) delay: Duration,
}

#[derive(Clone)]
pub(super) struct Network {
    state: Arc<Mutex<(Weather, fastrand::Rng)>>,
    pub(super) tap: Tap,
}

impl Weather {
    /// Cuts `side` off from the other members.
    pub(super) fn split(side: &[usize], members: usize) -> Self {
        let pairs = (0..members).flat_map(|from| (0..members).map(move |to| (from, to)));
        let cut = pairs.filter(|(from, to)| side.contains(from) != side.contains(to));
        Self {
            cut: cut.collect(),
            ..Self::default()
        }
    }
}

impl Network {
    /// Puts a relay in front of each member. The members must not have started.
    pub(super) fn between(group: &mut Group, seed: u64) -> Self {
        let state = (Weather::default(), fastrand::Rng::with_seed(seed));
        let network = Self {
            state: Arc::new(Mutex::new(state)),
            tap: Tap::of(group),
        };
        for (to, address) in group.addresses.iter().cloned().enumerate() {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            group.peers[to] = listener.local_addr().unwrap().to_string();
            let network = network.clone();
            thread::spawn(move || {
                for sender in listener.incoming().flatten() {
                    let network = network.clone();
                    let address = address.clone();
                    thread::spawn(move || network.relay(sender, to, &address));
                }
            });
        }
        network
    }

    pub(super) fn set(&self, weather: Weather) {
        self.state.lock().unwrap().0 = weather;
    }

    fn relay(&self, sender: TcpStream, to: usize, address: &str) -> io::Result<()> {
        let mut sender = BufReader::new(self.tap.accept(sender));
        let mut receiver = connect(&self.tap, address)?;
        // A new connection costs a round trip.
        thread::sleep(2 * self.delay());
        loop {
            let (request, from) = read_message(&mut sender)?;
            let from = from.expect("only members use a relay");
            if self.loses(from, to) {
                return fall_silent(sender);
            }
            thread::sleep(self.delay());
            receiver.get_mut().write_all(&request)?;
            let (response, _) = read_message(&mut receiver)?;
            if self.has_mishap() {
                let address = address.to_owned();
                let tap = self.tap.clone();
                thread::spawn(move || {
                    thread::sleep(Duration::from_millis(300));
                    let mut receiver = connect(&tap, &address)?;
                    receiver.get_mut().write_all(&request)?;
                    read_message(&mut receiver)
                });
            }
            if self.loses(to, from) {
                return fall_silent(sender);
            }
            thread::sleep(self.delay());
            sender.get_mut().write_all(&response)?;
        }
    }

    fn delay(&self) -> Duration {
        self.state.lock().unwrap().0.delay
    }

    fn loses(&self, from: usize, to: usize) -> bool {
        let is_cut = self.state.lock().unwrap().0.cut.contains(&(from, to));
        is_cut || self.has_mishap()
    }

    fn has_mishap(&self) -> bool {
        let (weather, dice) = &mut *self.state.lock().unwrap();
        dice.u32(..100) < weather.mishaps
    }
}

fn connect(tap: &Tap, address: &str) -> io::Result<BufReader<Link>> {
    Ok(BufReader::new(tap.connect(TcpStream::connect(address)?)))
}

/// The sender learns of a lost message only by waiting in vain.
fn fall_silent(mut sender: impl Read) -> io::Result<()> {
    io::copy(&mut sender, &mut io::sink()).map(drop)
}

/// An HTTP request or response, and the member that it names as its sender.
pub(super) fn read_message(input: &mut impl BufRead) -> io::Result<(Vec<u8>, Option<usize>)> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        if input.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let number = |prefix| (head.lines()).find_map(|line| line.strip_prefix(prefix)?.parse().ok());
    let from = number("user-agent: offerwheel-node/").map(|node: usize| node - 1);
    let mut body = vec![0; number("content-length: ").unwrap_or(0)];
    input.read_exact(&mut body)?;
    Ok(([head.into_bytes(), body].concat(), from))
}

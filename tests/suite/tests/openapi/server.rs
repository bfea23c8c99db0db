//! A service on a loopback port of its own.

use std::net::{SocketAddr, TcpListener};
use std::thread::{self, JoinHandle};

use offerwheel_service::Service;
use tokio::runtime::Builder;
use tokio::sync::oneshot;
use ureq::http::{Request, Response};

pub(crate) struct Server {
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (stop, stopped) = oneshot::channel();
        let thread = thread::spawn(move || {
            let runtime = Builder::new_current_thread().enable_all().build().unwrap();
            let serving = Service::new().serve(listener, async { stopped.await.unwrap() });
            runtime.block_on(serving).unwrap();
        });
        let running = Some((stop, thread));
        Self { address, running }
    }

    pub(crate) fn send(&self, method: &str, path: &str, lines: &str) -> Response<ureq::Body> {
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false);
        let request = Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", self.address))
            .header("content-type", "application/x-ndjson");
        let client = ureq::Agent::from(config.build());
        let response = match lines {
            "" => client.run(request.body(()).unwrap()),
            _ => client.run(request.body(lines).unwrap()),
        };
        response.unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            let _ = stop.send(());
            let _ = thread.join();
        }
    }
}

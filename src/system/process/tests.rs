//! Real jobs under a real supervisor. A unit test that a job has to run is this program again, started by `own_test`.

use std::io::Write;

use camino::Utf8Path;

use super::{Ending, Job, SUPERVISOR_ARGUMENT, Supervisor, serve};

/// Tells a test that `own_test` started it, and what to do.
const TASK: &str = "__DEPLOYPROOF_TEST_TASK__";

#[test]
#[ignore = "the supervisor process of other tests"]
fn serve_as_supervisor() {
    if std::env::args().any(|argument| argument == SUPERVISOR_ARGUMENT) {
        // Ends the line that the harness has begun.
        writeln!(std::io::stdout()).unwrap();
        serve();
    }
}

/// A job that runs the ignored test `name` of `module`, for which `task` then gives `task`.
pub fn own_test(module: &str, name: &str, task: &str, folder: &Utf8Path) -> Job {
    let name = format!("{}::{name}", module.split_once("::").unwrap().1);
    let program = std::env::current_exe().unwrap().display().to_string();
    let mut job = Job::new(program, folder).with(["--ignored", "--exact", "--test-threads=1", "--nocapture", &name]);
    job.set(TASK, task);
    job
}

pub fn task() -> Option<String> {
    std::env::var(TASK).ok()
}

fn acting(task: &str) -> Job {
    own_test(module_path!(), "act", task, ".".into())
}

#[test]
#[ignore = "the job of other tests"]
fn act() {
    use std::net::{TcpListener, TcpStream};
    let wait = || std::thread::sleep(std::time::Duration::from_secs(60));
    match task().as_deref() {
        Some("exit") => std::process::exit(7),
        Some("print and wait") => {
            println!("ready");
            wait();
        }
        Some("hoard") => {
            let _hoard = std::hint::black_box(vec![1u8; 96 << 20]);
            wait();
        }
        Some("spin") => while std::hint::black_box(true) {},
        Some("read own socket") => {
            let port = TcpListener::bind("127.0.0.1:0").unwrap();
            let mut client = TcpStream::connect(port.local_addr().unwrap()).unwrap();
            let _server = port.accept().unwrap();
            std::io::Read::read_exact(&mut client, &mut [0]).unwrap();
        }
        _ => {}
    }
}

#[test]
fn a_job_ends_by_itself_at_a_text_or_at_its_time() {
    let mut supervisor = Supervisor::start().unwrap();
    assert_eq!(supervisor.run(&acting("exit")).unwrap().ending, Ending::Exited(7));
    let stopped = Job { stop_at: Some("ready".into()), ..acting("print and wait") };
    assert_eq!(supervisor.run(&stopped).unwrap().ending, Ending::Stopped);
    let mut spinning = acting("spin");
    spinning.limits.time = Some(std::time::Duration::from_millis(200));
    assert_eq!(supervisor.run(&spinning).unwrap().ending, Ending::TimedOut);
    assert!(supervisor.run(&Job::new("no-such-program", ".".into())).is_err());
}

#[cfg(unix)]
#[test]
fn resident_memory_is_limited_for_one_job_alone() {
    let mut supervisor = Supervisor::start().unwrap();
    let mut hoarding = acting("hoard");
    hoarding.limits.resident_bytes = Some(64 << 20);
    let finished = supervisor.run(&hoarding).unwrap();
    assert!(finished.ending == Ending::OutOfMemory && finished.peak_memory > 64 << 20, "{finished:?}");
    assert!(supervisor.run(&acting("exit")).unwrap().peak_memory < 64 << 20);
}

#[cfg(target_os = "linux")]
mod linux {
    use std::io::ErrorKind;
    use std::net::{TcpListener, TcpStream, UdpSocket};
    use std::os::unix::net::{UnixDatagram, UnixListener, UnixStream};
    use std::time::Duration;

    use super::*;
    use crate::base::paths;

    #[test]
    fn a_wait_on_its_own_socket_ends_without_a_time_limit() {
        let mut job = acting("read own socket");
        job.limits.deadlock_after = Some(Duration::ZERO);
        let (sender, ending) = std::sync::mpsc::channel();
        std::thread::spawn(move || sender.send(Supervisor::start().unwrap().run(&job).unwrap().ending));
        assert_eq!(ending.recv_timeout(Duration::from_secs(120)), Ok(Ending::Deadlocked));
    }

    #[test]
    fn a_dead_supervisor_is_replaced_and_its_job_is_ended() {
        let temp = tempfile::tempdir().unwrap();
        let folder = paths::real(temp.path()).unwrap();
        let shell = |script: &str| Job::new("sh", &folder).with(["-c", script]);
        let (mut supervisor, mut bystander) = (Supervisor::start().unwrap(), Supervisor::start().unwrap());
        let bystander_id = bystander.run(&shell("echo $PPID")).unwrap().output;
        let script = "setsid sh -c 'echo $$ > daemon; exec sleep 60' & sleep 60 & echo $$ $! > ids
            until [ -s daemon ]; do sleep 0.01; done; cat daemon >> ids; kill -9 $PPID; wait";
        let error = supervisor.run(&shell(script)).unwrap_err();
        assert!(error.to_string().contains("died"), "{error}");
        let ids = std::fs::read_to_string(folder.join("ids")).unwrap();
        let is_alive: Vec<bool> = ids.split_whitespace().map(|id| Utf8Path::new("/proc").join(id).exists()).collect();
        assert_eq!(is_alive, [false; 3]);
        assert!(supervisor.run(&shell("true")).unwrap().succeeded());
        assert_eq!(bystander.run(&shell("echo $PPID")).unwrap().output, bystander_id);
    }

    #[test]
    #[ignore = "the job of another test"]
    fn use_sockets() {
        let Some(address) = task() else { return };
        let attempts = [
            ("tcp", TcpStream::connect(&address).map(drop)),
            ("udp", UdpSocket::bind("127.0.0.1:0").and_then(|socket| socket.send_to(b"x", &address)).map(drop)),
            ("unix", UnixStream::connect("stream").map(drop)),
            ("datagram", UnixDatagram::pair().and_then(|pair| pair.0.send_to(b"x", "datagram")).map(drop)),
            ("pair", UnixStream::pair().map(drop)),
        ];
        let worked: Vec<&str> = attempts.iter().filter(|(_, result)| result.is_ok()).map(|(name, _)| *name).collect();
        println!("worked: {}.", worked.join(" "));
    }

    #[test]
    fn no_network_leaves_only_a_connected_pair() {
        let temp = tempfile::tempdir().unwrap();
        let folder = paths::real(temp.path()).unwrap();
        let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
        let _udp = UdpSocket::bind(tcp.local_addr().unwrap());
        let _unix =
            (UnixListener::bind(folder.join("stream")).unwrap(), UnixDatagram::bind(folder.join("datagram")).unwrap());
        let mut job = own_test(module_path!(), "use_sockets", &tcp.local_addr().unwrap().to_string(), &folder);
        let mut supervisor = Supervisor::start().unwrap();

        job.limits.no_network = true;
        let output = supervisor.run(&job).unwrap().output;
        assert!(output.contains("worked: pair."), "{output}");
        tcp.set_nonblocking(true).unwrap();
        assert_eq!(tcp.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

        job.limits.no_network = false;
        let output = supervisor.run(&job).unwrap().output;
        assert!(output.contains("worked: tcp udp unix datagram pair."), "{output}");
    }
}

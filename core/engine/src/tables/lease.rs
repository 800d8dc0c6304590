//! Keeps the pages of a mapped file as they are, with one of Linux's leases.
//!
//! Whoever opens a leased file for writing is made to wait, and the holder gets a signal. Here that
//! goes to a thread that waits for nothing else, so the program's own handlers are left alone. The
//! thread puts a private copy in the place of the pages, and then lets the writer go on.
//!
//! A forked child would have the pages but not the thread. So a fork ends every lease in the same
//! way, and parent and child share the copy.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::thread::JoinHandleExt;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::thread::JoinHandle;

use libc::c_int;

use super::mapping::Pages;

/// It does nothing by default, should it come before the thread is ready for it.
const SIGNAL: c_int = libc::SIGURG;
/// Each takes a thread and a file descriptor.
const MOST_LEASES: usize = 32;

// From `fcntl.h`. The libc crate lacks these.
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;

static LEASES: Mutex<Vec<Lease>> = Mutex::new(Vec::new());
/// Set in a child that was forked while another thread had the list locked.
static IS_LOCKED_FOR_GOOD: AtomicBool = AtomicBool::new(false);

struct Lease {
    pages: Pages,
    ending: Arc<OnceLock<Ending>>,
    watcher: JoinHandle<()>,
}

#[derive(PartialEq, Eq)]
enum Ending {
    WithCopy,
    PagesUnused,
}

/// Guards `pages`, which map all of `file`, until [`give_up`]. Linux refuses if the file is another
/// user's, or is open for writing.
pub fn take(file: &File, pages: Pages) -> bool {
    watch_forks();
    let Some(mut leases) = leases().filter(|leases| leases.len() < MOST_LEASES) else {
        return false;
    };
    let lease = file.try_clone().ok().and_then(|file| Lease::new(file, pages));
    lease.map(|lease| leases.push(lease)).is_some()
}

/// Ends the lease for `pages`, if there is one. They are not touched after this.
pub fn give_up(pages: Pages) {
    if let Some(mut leases) = leases() {
        let own = leases.extract_if(.., |lease| lease.pages == pages);
        own.for_each(|lease| lease.end(Ending::PagesUnused));
    }
}

fn leases() -> Option<MutexGuard<'static, Vec<Lease>>> {
    if IS_LOCKED_FOR_GOOD.load(Relaxed) { None } else { LEASES.lock().ok() }
}

impl Lease {
    fn new(file: File, pages: Pages) -> Option<Self> {
        let file = Leased::new(file)?;
        // It may have been written to since it was measured.
        file.0.metadata().ok().filter(|now| now.len() == pages.len as u64)?;
        let ending = Arc::new(OnceLock::new());
        let asked = Arc::clone(&ending);
        let watcher = std::thread::Builder::new().name("tokenloom-lease".to_owned());
        let watcher = watcher.spawn(move || {
            file.wait_for_writer(|| asked.get().is_some());
            if asked.get() != Some(&Ending::PagesUnused) {
                make_private(pages);
            }
        });
        Some(Self { pages, ending, watcher: watcher.ok()? })
    }

    fn end(self, ending: Ending) {
        let _ = self.ending.set(ending);
        // SAFETY: the thread is not joined yet, so this still names it.
        unsafe { libc::pthread_kill(self.watcher.as_pthread_t() as _, SIGNAL) };
        let _ = self.watcher.join();
    }
}

/// A file that writers wait for until this is dropped.
struct Leased(File);

impl Leased {
    fn new(file: File) -> Option<Self> {
        let file = Self(file);
        let is_set = |command, value| file.control(command, value) == 0;
        (is_set(F_SETSIG, SIGNAL) && is_set(libc::F_SETLEASE, libc::F_RDLCK)).then_some(file)
    }

    /// Waits until a writer has come, or until a signal finds the wait `is_called_off`.
    fn wait_for_writer(&self, is_called_off: impl Fn() -> bool) {
        // SAFETY: zeroes are a valid set, and each pointer is to a local of the type that is wanted.
        unsafe {
            let mut signals: libc::sigset_t = std::mem::zeroed();
            libc::sigfillset(&raw mut signals);
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const signals, null_mut());
            let this_thread = [F_OWNER_TID, libc::syscall(libc::SYS_gettid) as c_int];
            libc::fcntl(self.0.as_raw_fd(), F_SETOWN_EX, &raw const this_thread);
            libc::sigemptyset(&raw mut signals);
            libc::sigaddset(&raw mut signals, SIGNAL);
            while !is_called_off() && self.control(libc::F_GETLEASE, 0) == libc::F_RDLCK {
                libc::sigwaitinfo(&raw const signals, null_mut());
            }
        }
    }

    fn control(&self, command: c_int, value: c_int) -> c_int {
        // SAFETY: each command here takes a number, or nothing.
        unsafe { libc::fcntl(self.0.as_raw_fd(), command, value) }
    }
}

impl Drop for Leased {
    fn drop(&mut self) {
        // Closing is not enough, since the mapping also holds the file open.
        self.control(libc::F_SETLEASE, libc::F_UNLCK);
    }
}

/// Swaps the pages for a copy. Threads that are reading them meanwhile cannot tell.
fn make_private(Pages { start, len }: Pages) {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: the pages stay mapped until this thread is joined. The copy is new and as long, and
    // takes their place in one step, with the same bytes.
    unsafe {
        let copy = libc::mmap(null_mut(), len, access, flags, -1, 0);
        if copy != libc::MAP_FAILED {
            copy.cast::<u8>().copy_from_nonoverlapping(start.cast(), len);
            libc::mremap(copy, len, len, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, start);
        }
    }
}

fn watch_forks() {
    // The list is not kept locked through the fork, which may have to wait for a thread that needs it.
    extern "C" fn before() {
        if let Some(mut leases) = leases() {
            leases.drain(..).for_each(|lease| lease.end(Ending::WithCopy));
        }
    }

    extern "C" fn in_child() {
        match LEASES.try_lock() {
            Ok(mut leases) => leases.drain(..).for_each(std::mem::forget),
            Err(_) => IS_LOCKED_FOR_GOOD.store(true, Relaxed),
        }
    }

    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.swap(true, Relaxed) {
        // SAFETY: the handlers take no arguments and do not unwind.
        unsafe { libc::pthread_atfork(Some(before), None, Some(in_child)) };
    }
}

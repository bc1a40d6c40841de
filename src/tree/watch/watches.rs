//! The set of watched folders, and the kernel's events as paths in the tree.

use std::collections::{BTreeMap, HashMap};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use crate::error::{Doing, Error, Result};
use crate::platform;

/// File systems on which every write passes through this kernel: ext, XFS, Btrfs, tmpfs, overlay,
/// ZFS, F2FS and bcachefs. On a network or FUSE mount, another machine's writes give no event.
const LOCAL_FILE_SYSTEMS: [u32; 8] =
    [0xEF53, 0x5846_5342, 0x9123_683E, 0x0102_1994, 0x794C_7630, 0x2FC1_2FC1, 0xF2F5_2010, 0xCA45_1A4E];

pub enum Notice {
    File(String),
    /// A folder came, went or changed its permissions. The path ends in `/`.
    Folder(String),
    /// Something happened in git's own folder.
    Git,
    /// Events were lost.
    Doubt,
}

pub struct Watches {
    root: PathBuf,
    inotify: OwnedFd,
    /// Folders end in `/`; the root is "".
    by_folder: BTreeMap<String, i32>,
    by_id: HashMap<i32, String>,
    git_id: Option<i32>,
    /// Half of the user's allowance: editors and bundlers need theirs.
    pub limit: usize,
    pub exhausted: bool,
}

impl Watches {
    pub fn new(root: &Path, git_dir: &Path) -> Result<Self> {
        let inotify = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).doing(|| "start watching")?;
        let allowance = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches")
            .ok()
            .and_then(|text| text.trim().parse().ok());
        let git_id = inotify::add_watch(&inotify, git_dir, WatchFlags::MOVED_TO | WatchFlags::DELETE).ok();
        let limit = allowance.unwrap_or(8192usize) / 2;
        Ok(Self {
            root: root.to_owned(),
            inotify,
            by_folder: BTreeMap::new(),
            by_id: HashMap::new(),
            git_id,
            limit,
            exhausted: false,
        })
    }

    /// Whether the folder was not watched before.
    pub fn add(&mut self, folder: &str) -> Result<bool> {
        let path = platform::path_in(&self.root, folder.trim_end_matches('/'));
        // CLOSE_WRITE is the only event that a write through a memory map gives.
        let writes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
        let names = WatchFlags::CREATE
            | WatchFlags::DELETE
            | WatchFlags::MOVE
            | WatchFlags::DELETE_SELF
            | WatchFlags::MOVE_SELF;
        let id = match inotify::add_watch(
            &self.inotify,
            &path,
            writes | names | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW,
        ) {
            Ok(id) => id,
            // Its parent's watch tells us when that changes.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => return Ok(false),
            Err(cause) => return Err(self.give_up(&format!("{folder} cannot be watched: {cause}"))),
        };
        if self.by_id.get(&id).is_some_and(|known| known == folder) {
            return Ok(false);
        }
        if rustix::fs::statfs(&path).is_ok_and(|found| !LOCAL_FILE_SYSTEMS.contains(&(found.f_type as u32))) {
            return Err(self.give_up("the file system may not report every write"));
        }
        if let Some(former_name) = self.by_id.insert(id, folder.to_owned()) {
            self.by_folder.remove(&former_name);
        }
        if let Some(former_id) = self.by_folder.insert(folder.to_owned(), id) {
            self.release(former_id);
        }
        if self.by_id.len() > self.limit {
            Err(self.give_up("the tree has too many folders for fs.inotify.max_user_watches"))
        } else {
            Ok(true)
        }
    }

    fn give_up(&mut self, why: &str) -> Error {
        self.exhausted = true;
        Error::system(why)
    }

    fn release(&mut self, id: i32) {
        self.by_id.remove(&id);
        let _ = inotify::remove_watch(&self.inotify, id);
    }

    /// Stops watching the folders at and below `top` that `unwanted` picks.
    pub fn remove(&mut self, top: &str, unwanted: impl Fn(&str) -> bool) {
        let below = self
            .by_folder
            .range(top.to_owned()..)
            .map(|(folder, _)| folder)
            .take_while(|folder| folder.starts_with(top));
        for folder in below.filter(|folder| unwanted(folder)).cloned().collect::<Vec<_>>() {
            if let Some(id) = self.by_folder.remove(&folder) {
                self.release(id);
            }
        }
    }

    #[cfg(test)]
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.by_folder.keys().map(String::as_str)
    }

    /// Empties the kernel's queue.
    pub fn drain(&self, mut notice: impl FnMut(Notice)) -> Result<()> {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        loop {
            let event = match reader.next() {
                Err(Errno::AGAIN) => return Ok(()),
                event => event.doing(|| "read file events")?,
            };
            let (flags, folder) = (event.events(), self.by_id.get(&event.wd()));
            let name = event.file_name().map(|name| platform::name_from_bytes(name.to_bytes()));
            match (folder, name) {
                _ if flags.intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) => notice(Notice::Doubt),
                (None, _) if Some(event.wd()) == self.git_id => notice(Notice::Git),
                (Some(folder), None)
                    if folder.is_empty() && flags.intersects(ReadFlags::DELETE_SELF | ReadFlags::MOVE_SELF) =>
                {
                    return Err(Error::system("the work tree is gone"));
                }
                (Some(folder), Some(name)) if flags.contains(ReadFlags::ISDIR) => {
                    notice(Notice::Folder(format!("{folder}{name}/")))
                }
                (Some(folder), Some(name)) => notice(Notice::File(format!("{folder}{name}"))),
                _ => {}
            }
        }
    }
}

impl AsFd for Watches {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.inotify.as_fd()
    }
}

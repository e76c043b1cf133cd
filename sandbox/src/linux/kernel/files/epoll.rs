//! An `epoll` instance.

use std::{
    cell::{Cell, RefCell},
    rc::{Rc, Weak},
};

use rustix::io::Errno;

use super::{Device, FAILED, HUNG_UP, OpenFile, PEER_DONE, READABLE, Readiness, WRITABLE, when};
use crate::linux::x86_64::EpollEvent;

struct Interest {
    descriptor: i32,
    file: Weak<OpenFile>,
    event: EpollEvent,
    /// How the file stood when it was last reported.
    reported: Option<Readiness>,
}

impl Interest {
    /// With only the events that are to be reported, if there are any.
    fn news(&self) -> Option<Readiness> {
        let (now, wanted) = (self.file.upgrade()?.device.readiness(), self.event[0]);
        let is_news = match self.reported {
            Some(_) if wanted & libc::EPOLLONESHOT as u32 != 0 => false,
            Some(then) if wanted & libc::EPOLLET as u32 != 0 => {
                wanted & (READABLE | PEER_DONE) != 0 && now.read_edge != then.read_edge
                    || wanted & WRITABLE != 0 && now.write_edge != then.write_edge
                    || now.events & !then.events & (FAILED | HUNG_UP) != 0
            }
            _ => true,
        };
        let events = now.events & (wanted | FAILED | HUNG_UP);
        (is_news && events != 0).then_some(Readiness { events, ..now })
    }
}

#[derive(Default)]
pub struct Epoll {
    interests: RefCell<Vec<Interest>>,
    /// The count of the kernel's news at which it last had nothing to report.
    quiet_at: Cell<Option<u64>>,
}

impl Epoll {
    pub fn control(
        &self,
        operation: i32,
        descriptor: i32,
        file: &Rc<OpenFile>,
        event: EpollEvent,
    ) -> Result<(), Errno> {
        if let Some(inner) = file.as_device::<Self>() {
            if std::ptr::eq(&*inner, self) {
                return Err(Errno::INVAL);
            } else if inner.watches(self) {
                return Err(Errno::LOOP);
            }
        }
        let interest = Interest { descriptor, file: Rc::downgrade(file), event, reported: None };
        let mut interests = self.interests.borrow_mut();
        interests.retain(|other| other.file.strong_count() > 0);
        let index =
            interests.iter().position(|other| other.descriptor == descriptor && other.file.ptr_eq(&interest.file));
        match (operation, index) {
            (libc::EPOLL_CTL_ADD, None) => interests.push(interest),
            (libc::EPOLL_CTL_MOD, Some(index)) => interests[index] = interest,
            (libc::EPOLL_CTL_DEL, Some(index)) => drop(interests.remove(index)),
            (libc::EPOLL_CTL_ADD, Some(_)) => return Err(Errno::EXIST),
            (libc::EPOLL_CTL_MOD | libc::EPOLL_CTL_DEL, None) => return Err(Errno::NOENT),
            _ => return Err(Errno::INVAL),
        }
        Ok(())
    }

    fn watches(&self, other: &Self) -> bool {
        let interests = self.interests.borrow();
        let mut inner = interests.iter().filter_map(|interest| interest.file.upgrade()?.as_device::<Self>());
        inner.any(|inner| std::ptr::eq(&*inner, other) || inner.watches(other))
    }

    /// Whether it has nothing to report. `news` is the kernel's count of all that may change that.
    pub fn is_quiet(&self, news: u64) -> bool {
        if self.quiet_at.get() != Some(news) && self.interests.borrow().iter().all(|one| one.news().is_none()) {
            self.quiet_at.set(Some(news));
        }
        self.quiet_at.get() == Some(news)
    }

    /// Each with its descriptor. Those that are reported go to the back, so that none starves.
    pub fn take_events(&self, most: usize) -> Vec<(i32, EpollEvent)> {
        let (mut interests, mut events) = (self.interests.borrow_mut(), Vec::new());
        let reported: Vec<_> = interests
            .extract_if(.., |interest| {
                let Some(news) = interest.news().filter(|_| events.len() < most) else { return false };
                interest.reported = Some(news);
                events.push((interest.descriptor, [news.events, interest.event[1], interest.event[2]]));
                true
            })
            .collect();
        interests.extend(reported);
        events
    }
}

impl Device for Epoll {
    fn readiness(&self) -> Readiness {
        let interests = self.interests.borrow();
        let all = interests.iter().filter_map(|interest| Some(interest.file.upgrade()?.device.readiness()));
        Readiness {
            events: when(interests.iter().any(|interest| interest.news().is_some()), READABLE),
            read_edge: all.map(|file| file.read_edge + file.write_edge).sum(),
            write_edge: 0,
        }
    }
}

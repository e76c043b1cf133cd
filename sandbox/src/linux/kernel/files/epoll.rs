//! An `epoll` instance.

use std::{
    cell::RefCell,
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
pub struct Epoll(RefCell<Vec<Interest>>);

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
        let mut interests = self.0.borrow_mut();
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
        let interests = self.0.borrow();
        let mut inner = interests.iter().filter_map(|interest| interest.file.upgrade()?.as_device::<Self>());
        inner.any(|inner| std::ptr::eq(&*inner, other) || inner.watches(other))
    }

    /// Those that are reported go to the back, so that none starves.
    pub fn take_events(&self, most: usize) -> Vec<EpollEvent> {
        let (mut interests, mut events) = (self.0.borrow_mut(), Vec::new());
        let reported: Vec<_> = interests
            .extract_if(.., |interest| {
                let Some(news) = interest.news().filter(|_| events.len() < most) else { return false };
                interest.reported = Some(news);
                events.push([news.events, interest.event[1], interest.event[2]]);
                true
            })
            .collect();
        interests.extend(reported);
        events
    }
}

impl Device for Epoll {
    fn readiness(&self) -> Readiness {
        let interests = self.0.borrow();
        let all = interests.iter().filter_map(|interest| Some(interest.file.upgrade()?.device.readiness()));
        Readiness {
            events: when(interests.iter().any(|interest| interest.news().is_some()), READABLE),
            read_edge: all.map(|file| file.read_edge + file.write_edge).sum(),
            write_edge: 0,
        }
    }
}

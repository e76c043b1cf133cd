//! What a thread may do in one turn without a stop, and what comes of it afterwards.

use std::rc::Rc;

use super::{
    kernel::{
        Kernel, Thread, Waiter,
        files::{Device, Epoll},
        network::Socket,
    },
    shortcut_table::Shortcuts,
};

pub struct Offer {
    calls: u64,
    waiters: Vec<(u64, Rc<Waiter>)>,
    readable: Option<Rc<Socket>>,
    writable: Vec<(i32, Rc<Socket>)>,
}

impl Offer {
    /// `None` if the thread is to stop at its next call, whatever that is.
    pub fn make(kernel: &Kernel, thread: &Thread) -> Option<Self> {
        let (shortcuts, process) = (kernel.clock.shortcuts(), &thread.process);
        let memory = process.memory.borrow();
        if !memory.has_shortcuts.get() || kernel.calls_until_switch.get() == 0 {
            return None;
        }
        let is_quiet = |descriptor: &i32| {
            let epoll = process.descriptors.get(*descriptor).and_then(|file| file.as_device::<Epoll>());
            epoll.is_some_and(|epoll| epoll.is_quiet(kernel.news.get()))
        };
        shortcuts.offer_epoll(process.recent.polled.get().filter(is_quiet));

        let descriptor = process.recent.readable.get();
        let file = descriptor.and_then(|one| process.descriptors.get(one)).filter(|file| !file.is_blocking());
        let socket = file.and_then(|file| file.as_device::<Socket>());
        let (bytes, readable) = socket.and_then(|one| Some((one.all_incoming(Shortcuts::BUFFER)?, one))).unzip();
        shortcuts.offer_to_read(descriptor.filter(|_| readable.is_some()), &bytes.unwrap_or_default());

        let mut writable = Vec::new();
        process.recent.written.borrow_mut().retain(|descriptor| {
            let socket = process.descriptors.get(*descriptor).and_then(|file| file.as_device::<Socket>());
            let socket = socket.filter(|socket| socket.is_sure_to_send_out(Shortcuts::BUFFER));
            socket.map(|socket| writable.push((*descriptor, socket))).is_some()
        });
        shortcuts.offer_to_write(writable.iter().map(|(descriptor, _)| *descriptor));

        let waiters = kernel.futexes.waiters_in(memory.id);
        let calls = shortcuts.allow(waiters.iter().map(|(address, _)| *address), kernel.calls_until_switch.get());
        Some(Self { calls, waiters, readable, writable })
    }

    /// Does what the thread's own answers have taken for done.
    pub fn settle(self, kernel: &Kernel, thread: &Thread) {
        let shortcuts = kernel.clock.shortcuts();
        let made = self.calls.saturating_sub(shortcuts.withdraw());
        if made == 0 {
            return;
        }
        for (_, (_, waiter)) in self.waiters.iter().enumerate().filter(|(index, _)| shortcuts.is_woken(*index)) {
            waiter.is_woken.set(true);
        }
        // Neither can fail, and neither makes any file ready.
        if let Some(socket) = self.readable.filter(|_| shortcuts.bytes_read() > 0) {
            _ = socket.read(shortcuts.bytes_read());
        }
        shortcuts.for_each_write(|place, bytes| _ = self.writable.get(place).map(|(_, socket)| socket.write(bytes)));
        thread.habit.note_work();
        kernel.calls_until_switch.update(|count| count - made);
        [&kernel.activity.calls, &kernel.activity.since_rest]
            .iter()
            .for_each(|calls| calls.update(|count| count + made));
    }
}

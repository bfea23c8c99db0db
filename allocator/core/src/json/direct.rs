//! The two calls that come in thousands, without their JSON.

use std::time::Duration;

use crate::command::{Command, Notice, Session};
use crate::{Result, Time};

impl Session {
    /// Runs a cycle as the call `allocate` does, and gives its [notices](super::Reply::notices).
    ///
    /// This and [`decline`](Self::decline) are for a binding to another language, which spends most
    /// of its time in these two calls. They skip the JSON, and leave nothing to record.
    ///
    /// ```
    /// use offerwheel::Time;
    /// use offerwheel::json::Session;
    ///
    /// let mut session = Session::new();
    /// session.play(&r#"{"call":"add_agent","agent":"a1","resources":"cpus:4"}"#.parse()?)?;
    /// session.play(&r#"{"call":"add_framework","framework":"web","roles":["eng"]}"#.parse()?)?;
    ///
    /// let notices = session.allocate(Time::ZERO)?;
    /// let offer = notices[0].plain_offer().unwrap();
    /// assert_eq!(offer.agent(), "a1");
    /// session.decline(offer.number(), None, Time::ZERO)?;
    /// assert_eq!(session.allocator().stats().filters, 1);
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of the call.
    pub fn allocate(&mut self, now: Time) -> Result<Vec<Notice>> {
        let reply = self.play_command(&Command::Allocate, None, Some(now))?;
        Ok(reply.into_notices())
    }

    /// Declines an offer as the call `decline` does. `None` is the default refusal.
    ///
    /// # Errors
    /// [`UnknownOffer`](crate::ErrorKind::UnknownOffer) if no outstanding offer has that number.
    pub fn decline(&mut self, offer: u64, refuse: Option<Duration>, now: Time) -> Result<()> {
        let command = Command::Decline { offer, refuse };
        self.play_command(&command, None, Some(now)).map(drop)
    }
}

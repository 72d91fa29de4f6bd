# Teaches `adk web` the scheme wellkept://
services:
  - scheme: wellkept
    type: session
    class: wellkept.integrations.adk.WellkeptSessionService
  - scheme: wellkept
    type: memory
    class: wellkept.integrations.adk.WellkeptMemoryService

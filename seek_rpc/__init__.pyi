from seek_rpc.sdk.public import *  # noqa: F403

__version__: str

"""Durable memory nodes for workflow engines: a dict in, a dict out."""

from wellkept.nodes.base import PersistentMemoryBase
from wellkept.nodes.conversations import ConversationBufferMemory, ConversationSummaryMemory
from wellkept.nodes.copying import acopy_to_database, copy_to_database
from wellkept.nodes.documents import DocumentStoreMemory
from wellkept.nodes.entities import EntityMemory
from wellkept.nodes.episodes import EpisodicMemory
from wellkept.nodes.executor import ExecutionStatus, MemoryNodeExecutor, NodeExecutionResult
from wellkept.nodes.graph import GraphMemory
from wellkept.nodes.knowledge import KnowledgeBaseMemory
from wellkept.nodes.vectors import VectorDatabaseMemory
from wellkept.nodes.working import WorkingMemory

__all__ = [
    "ConversationBufferMemory",
    "ConversationSummaryMemory",
    "DocumentStoreMemory",
    "EntityMemory",
    "EpisodicMemory",
    "ExecutionStatus",
    "GraphMemory",
    "KnowledgeBaseMemory",
    "MemoryNodeExecutor",
    "NodeExecutionResult",
    "PersistentMemoryBase",
    "VectorDatabaseMemory",
    "WorkingMemory",
    "acopy_to_database",
    "copy_to_database",
]
